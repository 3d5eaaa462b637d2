package portrait

import (
	"fmt"
	"image"
	"os"
	"path/filepath"

	"gocv.io/x/gocv"

	"github.com/setspan/setspan/internal/opencv"
)

const (
	// frameRate is in frames per second.
	frameRate      = 25
	clipFrameCount = 2 * frameRate
)

// ClipSize is the frame size of [WriteClip].
var ClipSize = image.Pt(320, 240)

// WriteClip writes a two-second video of NewPerson(personID) talking.
// clipIndex varies the face's size, position and motion, the background and the illumination.
func WriteClip(path string, personID, clipIndex int) error {
	return WriteVideo(path, clipFrameCount, func(frameIndex int) *image.RGBA {
		return DrawClipFrame(personID, clipIndex, frameIndex)
	})
}

// DrawClipFrame renders one frame of [WriteClip].
func DrawClipFrame(personID, clipIndex, frameIndex int) *image.RGBA {
	faceSide := 90 + clipIndex%3*10
	faceOrigin := image.Pt(80+clipIndex%4*15, 65)
	faceBox := image.Rect(0, 0, faceSide, faceSide).Add(faceOrigin)
	pose := NewTalkingPose(NewPerson(personID), faceBox, clipIndex, frameIndex)
	return DrawScene(ClipSize, 10*personID+clipIndex, pose)
}

// WriteVideo writes frameCount frames as an MPEG-4 video at 25 frames per second, creating the parent directories.
// Every frame must have the size of drawFrame(0).
func WriteVideo(path string, frameCount int, drawFrame func(frameIndex int) *image.RGBA) error {
	opencv.Configure()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	size := drawFrame(0).Rect.Size()
	writer, err := gocv.VideoWriterFile(path, "mp4v", frameRate, size.X, size.Y, true)
	if err != nil {
		return err
	}
	defer writer.Close()
	if !writer.IsOpened() {
		return fmt.Errorf("OpenCV cannot write %s", path)
	}
	for i := range frameCount {
		if err := writeFrame(writer, drawFrame(i)); err != nil {
			return err
		}
	}
	return nil
}

func writeFrame(writer *gocv.VideoWriter, frame *image.RGBA) error {
	mat, err := gocv.ImageToMatRGB(frame)
	if err != nil {
		return err
	}
	defer mat.Close()
	return writer.Write(mat)
}
