package dataset_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/setspan/setspan/internal/dataset"
	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/testenv"
)

// enterSampleTree creates the directory "d", with media, hidden files, non-media files and a label in Unicode NFD.
func enterSampleTree(t *testing.T) {
	t.Helper()
	enterTempDirectory(t,
		"d/b/10.JPG", "d/b/2.jpg", "d/b/._2.jpg", "d/b/Thumbs.db", "d/b/clip.MOV", "d/b/trip/1.png",
		"d/e\u0301/x.mp4", "d/.git/x.jpg", "d/none/notes.txt", "d/unlabeled.jpg")
}

func TestReadLabeledDirectory(t *testing.T) {
	enterSampleTree(t)
	testenv.RequireNoError(t, os.Symlink("..", "d/b/cycle"))
	data := readLabeled(t, "d")
	assertSets(t, data,
		"b/[d/b/2.jpg d/b/10.JPG]", "b/[d/b/clip.MOV]", "b/[d/b/trip/1.png]", "\u00e9/[d/e\u0301/x.mp4]")
	testenv.AssertErrorContains(t, errors.Join(data.Warnings...), "d/none", "unlabeled.jpg")
}

func TestReadInputDirectory(t *testing.T) {
	enterSampleTree(t)
	data := readInput(t, "d/b")
	assertSets(t, data, "/[d/b/2.jpg d/b/10.JPG]", "/[d/b/clip.MOV]", "/[d/b/trip/1.png]")
	data.SplitByItem()
	assertSets(t, data, "/[d/b/2.jpg]", "/[d/b/10.JPG]", "/[d/b/clip.MOV]", "/[d/b/trip/1.png]")
}

func TestSplitDirectoriesAreRejectedAsLabels(t *testing.T) {
	enterTempDirectory(t, "d/train/ada/1.jpg", "d/train/bob/1.mp4", "d/test/ada/1.jpg", "d/test/bob/1.mp4")
	_, err := dataset.ReadLabeled("d")
	testenv.AssertErrorContains(t, err, "(test, train)", "one level too deep")
	if actual := hint.Get(err); !strings.HasSuffix(actual, "d/test") {
		t.Errorf("hint = %q, expected it to suggest d/test", actual)
	}
}

func TestIdenticalSubdirectoriesCauseWarning(t *testing.T) {
	enterTempDirectory(t,
		"d/day/ada/1.jpg", "d/day/bob/1.jpg", "d/day/eve/1.jpg",
		"d/night/ada/1.jpg", "d/night/bob/1.jpg", "d/night/eve/1.jpg")
	testenv.AssertErrorContains(t, errors.Join(readLabeled(t, "d").Warnings...), "day, night", "one level too deep")

	testenv.RequireNoError(t, os.Rename("d/night/eve", "d/night/zoe"))
	if warnings := readLabeled(t, "d").Warnings; len(warnings) != 0 {
		t.Errorf("warnings for different subdirectories = %v, expected none", warnings)
	}
}

func TestManifestDialectsGiveSameSets(t *testing.T) {
	const manifest = "path,label,set,group\n" +
		"v.mp4,007,,\n" +
		"1.jpg,7,,\n" +
		"f,7,,g\n" +
		"2.jpg,7,,\n" +
		"3.jpg,7,s,\n" +
		"4.jpg,007,s,\n" +
		"w.mp4,7,s,\n"
	utf16Encoder := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	utf16Manifest, err := utf16Encoder.String(strings.ReplaceAll(manifest, ",", "\t"))
	testenv.RequireNoError(t, err)
	excelReplacer := strings.NewReplacer(",", ";", "\n", "\r\n")
	spacingAndCaseReplacer := strings.NewReplacer(",", " , ", "path", "Path", "label", "LABEL", "\n", "\n\n")

	enterTempDirectory(t, "m/f/a.png")
	for name, content := range map[string]string{
		"canonical":        manifest,
		"Excel":            "\ufeff" + excelReplacer.Replace(manifest) + ";;;\r\n",
		"CR line endings":  strings.ReplaceAll(manifest, "\n", "\r"),
		"UTF-16":           utf16Manifest,
		"title":            "Our clips, 2nd try\n\n" + manifest,
		"spacing and case": spacingAndCaseReplacer.Replace(manifest),
		"pandas index":     "," + strings.ReplaceAll(strings.TrimSpace(manifest), "\n", "\n0,"),
		"short rows":       strings.ReplaceAll(manifest, ",,\n", "\n"),
		"backslashes":      strings.ReplaceAll(manifest, "1.jpg", `.\1.jpg`),
	} {
		t.Run(name, func(t *testing.T) {
			data := readLabeled(t, testenv.WriteFile(t, "m/sets.CSV", []byte(content)))
			assertSets(t, data,
				"007/[m/v.mp4]", "7/[m/1.jpg m/2.jpg]", "7/g[m/f/a.png]", "7/[m/3.jpg m/w.mp4]", "007/[m/4.jpg]")
		})
	}
}

func TestSetAndGroupNamesAreComparedInNFC(t *testing.T) {
	enterTempDirectory(t)
	const (
		composedCells   = ",a,f\u00eate,\u00e9t\u00e9\n"
		decomposedCells = ",a,fe\u0302te,e\u0301te\u0301\n"
	)
	manifest := "path,label,set,group\n" + "1.jpg" + composedCells + "2.jpg" + decomposedCells
	data := readLabeled(t, testenv.WriteFile(t, "m.csv", []byte(manifest)))
	assertSets(t, data, "a/\u00e9t\u00e9[1.jpg 2.jpg]")

	featureTable := "x,label,set,group\n" + "1" + composedCells + "2" + decomposedCells
	data = readLabeled(t, testenv.WriteFile(t, "f.csv", []byte(featureTable)))
	assertSets(t, data, "a/\u00e9t\u00e9f.csv#0[[1] [2]]")
}

func TestInvalidManifestsAreRejectedWithCause(t *testing.T) {
	for content, cause := range map[string]string{
		"":                                       "is empty",
		"file,class\na.jpg,x":                    `no header row with a "path" column`,
		"path,label\n":                           "lists no files",
		"path\na.jpg":                            "has no label",
		"path,label\na.jpg,x\nb.jpg,":            "line 3: b.jpg has no label",
		"path,label\na,Ada\nb,ada":               `line 3: the labels "Ada" and "ada"`,
		"path,label\n,x":                         "line 2: the path is empty",
		"path,label\na,b.jpg,x":                  "line 2 has 3 cells",
		"path,label,label\na.jpg,x,y":            `two columns are named "label"`,
		"path,label\na.jpg,Jos\xe9":              "line 2 is not UTF-8",
		"path,label\n\"a.jpg,x\nb.jpg,y":         "line 2",
		"path,label,set,group\na,x,1,p\nb,x,1,q": "both the groups",
	} {
		assertRejected(t, writeTempFile(t, "m.csv", []byte(content)), cause)
	}
}
