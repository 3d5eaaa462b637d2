package server_test

import (
	"bytes"
	"context"
	"fmt"
	"image/png"
	"log"
	"os"
	"path/filepath"
	"testing"

	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// htmlLabel changes the page's title if the page inserts a label as HTML.
const htmlLabel = `<img src=x onerror="document.title='run'">&amp;`

// The indexes of the synthetic persons in labels. The model is trained on all but unenrolledPerson.
const (
	redPerson = iota
	blackPerson
	htmlPerson
	unenrolledPerson
)

var labels = []string{"red", "black", htmlLabel, "unenrolled"}

// fixtureDirectory holds one video of each person, and the model.
var fixtureDirectory string

func TestMain(m *testing.M) {
	var err error
	fixtureDirectory, err = os.MkdirTemp("", "server")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(fixtureDirectory)
	if err := writeFixtures(); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func writeFixtures() error {
	for person := range unenrolledPerson {
		if err := portrait.WriteClip(getVideoPath(person), person, 0); err != nil {
			return err
		}
	}
	p := pipeline.New(pipeline.Options{NoCache: true})
	defer p.Close()
	options := pipeline.TrainOptions{Backbone: pipeline.PixelsBackbone}
	model, err := p.Train(context.Background(), fixtureDirectory, options)
	if err != nil {
		return err
	}
	if err := model.Save(getModelPath()); err != nil {
		return err
	}
	return portrait.WriteClip(getVideoPath(unenrolledPerson), unenrolledPerson, 0)
}

func getModelPath() string {
	return filepath.Join(fixtureDirectory, "model")
}

func getVideoPath(person int) string {
	return filepath.Join(fixtureDirectory, labels[person], "clip.mp4")
}

// formFile is one file of a multipart request.
type formFile struct {
	name    string
	content []byte
}

func readVideo(t *testing.T, person int) formFile {
	t.Helper()
	path := getVideoPath(person)
	return formFile{name: filepath.Base(path), content: testenv.ReadFile(t, path)}
}

// encodeImage returns a frame of person's video as a PNG file that is named by frameIndex.
func encodeImage(t *testing.T, person, frameIndex int) formFile {
	t.Helper()
	var content bytes.Buffer
	testenv.RequireNoError(t, png.Encode(&content, portrait.DrawClipFrame(person, 0, frameIndex)))
	return formFile{name: fmt.Sprintf("%d.png", frameIndex), content: content.Bytes()}
}
