package report

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// These tests execute the branches of page.html that the browser tests do not reach. A field name that no longer
// exists is an error only in a branch that is executed.

var tagPattern = regexp.MustCompile(`<[^>]*>`)

// assertPageText compares with the text of the page, without tags and with whitespace collapsed.
func assertPageText(t *testing.T, data page, expectedSubstrings ...string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	testenv.RequireNoError(t, writePage(path, data))
	_, body, _ := strings.Cut(string(testenv.ReadFile(t, path)), "<body>")
	actual := strings.Join(strings.Fields(tagPattern.ReplaceAllString(body, "")), " ")
	for _, expected := range expectedSubstrings {
		if !strings.Contains(actual, expected) {
			t.Errorf("page text is %q, expected it to contain %q", actual, expected)
		}
	}
}

func TestPageShowsOpenSetCountsAndMistakes(t *testing.T) {
	misidentified := pipeline.Mistake{Label: "ann", Prediction: pipeline.Prediction{Label: "bob", Score: 0.75}}
	evaluation := &pipeline.Evaluation{
		Sets:            20,
		Impostors:       4,
		Correct:         8,
		Accuracy:        0.5,
		Threshold:       0.6,
		FalseRejections: 3,
		FalsePositives:  1,
		SeenInTraining:  5,
		NoFace:          6,
		Errors:          7,
		Mistakes: []pipeline.Mistake{
			{Label: "cy", Prediction: pipeline.Prediction{Score: 0.25}},
			{Label: "di", Prediction: pipeline.Prediction{Err: errors.New("truncated file")}},
			misidentified,
			misidentified,
		},
	}
	results, err := newSection(t.Context(), nil, evaluation, maxMistakesPerEvaluation)
	testenv.RequireNoError(t, err)
	assertPageText(t, page{Sections: []section{results}},
		"50.0% rank-1 accuracy: 8 of 16 genuine sets.",
		"False rejections: 3 (threshold 0.6).",
		"False positive identifications: 1 of 4 impostor sets.",
		"In the training data: 5. No face detected: 6. Unreadable: 7.",
		"4 in total. Shown: 3",
		"ann predicted as bob, score 0.75, 2 times cy rejected as unknown, score 0.25 di: truncated file",
	)
}

func TestPageListsUnknownTracksLast(t *testing.T) {
	var timeline Timeline
	for i, label := range []string{"", "s10", "s9"} {
		timeline.Add(pipeline.Appearance{Input: "a.mp4", Label: label, Track: i + 1, End: 4 * time.Second})
	}
	timeline.Add(pipeline.Appearance{Input: "b.mp4", Err: errors.New("truncated file")})
	assertPageText(t, page{Videos: timeline.videos},
		"a.mp4 s9 s10 unknown 0:00:00.0",
		"unknown 0:00:00.0 to 0:00:04.0",
		"b.mp4 truncated file",
	)
}
