// Package portrait renders synthetic talking faces that the Viola-Jones detector finds.
// The demo and the tests use them, so that they need no images of real people.
package portrait

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
)

// The PCG streams, which keep the draws for a person independent of those for a scene with the same seed.
const (
	personStream = 7
	sceneStream  = 11
)

var (
	skinColors = []rgb{{240, 200, 175}, {170, 120, 85}, {225, 185, 135}, {205, 150, 130}, {145, 100, 75}}
	hairColors = []rgb{
		{150, 60, 25}, {25, 22, 22}, {205, 175, 90}, {150, 150, 155}, {70, 45, 30}, {40, 50, 110}, {110, 40, 90},
	}
	hairBottoms = []float64{0.75, 0.05, 0.4}
)

// Person is the appearance of a synthetic identity.
// Its lengths are in face widths, and its coordinates are relative to the face center, with y downward.
type Person struct {
	skinColor  rgb
	hairColor  rgb
	irisColor  rgb
	shirtColor rgb

	jawRadius   float64
	eyeX        float64
	mouthRadius float64
	hairBottomY float64
	hairlineY   float64

	hasBeard   bool
	hasGlasses bool
}

// NewPerson returns the identity personID, which is the random seed and must not be negative.
func NewPerson(personID int) Person {
	rng := rand.New(rand.NewPCG(uint64(personID), personStream))
	return Person{
		skinColor:   skinColors[personID%len(skinColors)],
		hairColor:   hairColors[personID%len(hairColors)],
		irisColor:   rgb{sampleUniform(rng, 20, 70), sampleUniform(rng, 20, 70), sampleUniform(rng, 20, 80)},
		shirtColor:  rgb{sampleUniform(rng, 30, 200), sampleUniform(rng, 30, 200), sampleUniform(rng, 30, 200)},
		jawRadius:   sampleUniform(rng, 0.40, 0.46),
		eyeX:        sampleUniform(rng, 0.18, 0.2),
		mouthRadius: sampleUniform(rng, 0.13, 0.18),
		hairBottomY: hairBottoms[personID%len(hairBottoms)],
		hairlineY:   sampleUniform(rng, -0.46, -0.38),
		hasBeard:    personID%4 == 1,
		hasGlasses:  personID%4 >= 2 && personID%3 != 0,
	}
}

// sampleUniform returns a value in [low, high).
func sampleUniform(rng *rand.Rand, low, high float64) float64 {
	return low + (high-low)*rng.Float64()
}

// Pose is the position and expression of a person in one image.
type Pose struct {
	Person Person
	// Face is the square bounding box of the face. The hair and the shoulders extend beyond it.
	Face image.Rectangle
	// Roll is the in-plane rotation in radians. The default, 0, is upright.
	Roll float64
	// MouthOpening is in [0, 1]. The default, 0, is closed.
	MouthOpening float64
}

// NewTalkingPose returns the pose at frameIndex of a clip in which the head oscillates around faceBox and the mouth
// opens and closes. clipIndex sets the phase of the motion.
func NewTalkingPose(person Person, faceBox image.Rectangle, clipIndex, frameIndex int) Pose {
	seconds := float64(frameIndex)/frameRate + 1.7*float64(clipIndex)
	amplitude := float64(faceBox.Dx()) / 8
	offset := image.Pt(int(amplitude*math.Sin(1.9*seconds)), int(amplitude/3*math.Sin(2.7*seconds)))
	return Pose{
		Person:       person,
		Face:         faceBox.Add(offset),
		Roll:         0.08 * math.Sin(1.3*seconds),
		MouthOpening: 0.5 + 0.5*math.Sin(14*seconds),
	}
}

// DrawScene renders poses, in order, on a plain background. seed determines the background color and the illumination.
func DrawScene(size image.Point, seed int, poses ...Pose) *image.RGBA {
	rng := rand.New(rand.NewPCG(uint64(seed), sceneStream))
	background := rgb{130 + 80*rng.Float64(), 140 + 70*rng.Float64(), 140 + 80*rng.Float64()}
	brightness := 0.9 + 0.2*rng.Float64()
	brightnessGradient := 0.3 * (rng.Float64() - 0.5)

	scene := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			pixel := background
			for _, pose := range poses {
				pixel = pose.renderPixel(pixel, x, y)
			}
			illumination := brightness + brightnessGradient*(float64(x)/float64(size.X)-0.5)
			scene.SetRGBA(x, y, pixel.scale(illumination).toRGBA())
		}
	}
	return scene
}

// rgb is a color with nominal channel values in [0, 255].
type rgb [3]float64

func (c rgb) scale(factor float64) rgb {
	return rgb{c[0] * factor, c[1] * factor, c[2] * factor}
}

func (c rgb) toRGBA() color.RGBA {
	return color.RGBA{R: uint8(min(c[0], 255)), G: uint8(min(c[1], 255)), B: uint8(min(c[2], 255)), A: 255}
}
