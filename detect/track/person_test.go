package track_test

import (
	"image"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/setspan/setspan/detect/track"
)

func newSquare(x, y, side int) image.Rectangle { return image.Rect(x, y, x+side, y+side) }

// labeledFaces records the person of each face. A person's features are a fixed vector plus noise.
type labeledFaces struct {
	noise  float64
	rng    *rand.Rand
	faces  []track.Face
	people []int
}

func newLabeledFaces(noise float64) *labeledFaces {
	return &labeledFaces{noise: noise, rng: rand.New(rand.NewPCG(1, 1))}
}

func (f *labeledFaces) addFace(frameIndex, person int, box image.Rectangle) {
	commonRNG := rand.New(rand.NewPCG(0, 0))
	personRNG := rand.New(rand.NewPCG(uint64(person), 9))
	features := make([]float32, 256)
	for i := range features {
		features[i] = float32(commonRNG.NormFloat64() + 0.7*personRNG.NormFloat64() + f.noise*f.rng.NormFloat64())
	}
	f.faces = append(f.faces, track.Face{FrameIndex: frameIndex, Box: box, Features: features})
	f.people = append(f.people, person)
}

// requireSubject checks that actual is every face of person 0 and no other.
func (f *labeledFaces) requireSubject(t *testing.T, actual []int) {
	t.Helper()
	var expected []int
	for i, person := range f.people {
		if person == 0 {
			expected = append(expected, i)
		}
	}
	if !slices.Equal(actual, expected) {
		t.Fatalf("selected faces %v, expected %v", actual, expected)
	}
}

func TestGroupByPersonRanksSubjectFirst(t *testing.T) {
	left, right := newSquare(0, 0, 100), newSquare(300, 0, 100)
	for name, addFrame := range map[string]func(f *labeledFaces, i int){
		"the larger of two": func(f *labeledFaces, i int) {
			f.addFace(i, 1, newSquare(0, 0, 60))
			f.addFace(i, 0, right)
		},
		"not a large passer-by": func(f *labeledFaces, i int) {
			f.addFace(i, 0, left)
			if i < 5 {
				f.addFace(i, 1, newSquare(300, 0, 200))
			}
		},
		"two who swap sizes": func(f *labeledFaces, i int) {
			f.addFace(i, 1, newSquare(0, 0, 130-2*i))
			f.addFace(i, 0, newSquare(300, 0, 80+2*i))
		},
		"two who cross": func(f *labeledFaces, i int) {
			f.addFace(i, 1, newSquare(10*i, 0, 96))
			f.addFace(i, 0, newSquare(300-10*i, 0, 100))
		},
		"cut at the same position": func(f *labeledFaces, i int) {
			f.addFace(i, max(0, 1-i/10), left)
		},
		"alternating shots": func(f *labeledFaces, i int) {
			f.addFace(i, i%3/2, left)
		},
		"no overlap between frames": func(f *labeledFaces, i int) {
			f.addFace(i, 0, newSquare(200*i, 0, 100))
		},
		"return at another position": func(f *labeledFaces, i int) {
			f.addFace(i, i/10%2, newSquare(200*(i/10), 0, 100))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newLabeledFaces(0.2)
			for i := range 30 {
				addFrame(f, i)
			}
			f.requireSubject(t, track.GroupByPerson(f.faces)[0])
		})
	}
}

func TestSelectCommonSubject(t *testing.T) {
	small, large := newSquare(0, 0, 60), newSquare(300, 0, 120)
	for name, test := range map[string]struct {
		imageCount int
		addImage   func(f *labeledFaces, i int)
	}{
		"alone": {5, func(f *labeledFaces, i int) { f.addFace(i, 0, small) }},
		"the larger in one photo": {1, func(f *labeledFaces, i int) {
			f.addFace(i, 1, small)
			f.addFace(i, 0, large)
		}},
		"beside larger distractors": {200, func(f *labeledFaces, i int) {
			f.addFace(i, 1+i, large)
			f.addFace(i, 0, small)
		}},
		"in just two photos": {2, func(f *labeledFaces, i int) {
			f.addFace(i, 1+i, large)
			f.addFace(i, 0, small)
		}},
		"with a larger friend in half of them": {8, func(f *labeledFaces, i int) {
			f.addFace(i, 0, small)
			if i%2 == 0 {
				f.addFace(i, 1, newSquare(300, 0, 150))
			}
		}},
		"before a small poster": {6, func(f *labeledFaces, i int) {
			f.noise = 0
			f.addFace(i, 1, small)
			f.noise = 0.4
			f.addFace(i, 0, large)
		}},
		"not the friend when alone": {8, func(f *labeledFaces, i int) {
			if i < 3 {
				f.addFace(i, 1, newSquare(300, 0, 70))
			}
			if i > 0 {
				f.addFace(i, 0, small)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newLabeledFaces(0.4)
			for i := range test.imageCount {
				test.addImage(f, i)
			}
			f.requireSubject(t, track.SelectCommonSubject(f.faces))
		})
	}
}
