package portrait

import "math"

var (
	scleraColor        = rgb{205, 200, 195}
	lensColor          = rgb{30, 40, 70}
	mouthInteriorColor = rgb{50, 20, 20}
)

// fragment is one pixel during compositing: its position in face coordinates (see [Person]) and its current color.
type fragment struct {
	x, y  float64
	color rgb
}

// blendEllipse composites an ellipse of fillColor over the fragment. At normalized radius r < 1,
// its alpha is opacity·min(1, (1 − r) / feather).
func (f *fragment) blendEllipse(centerX, centerY, radiusX, radiusY, feather, opacity float64, fillColor rgb) {
	dx := (f.x - centerX) / radiusX
	dy := (f.y - centerY) / radiusY
	squaredRadius := dx*dx + dy*dy
	if squaredRadius < 1 {
		alpha := opacity * min(1, (1-math.Sqrt(squaredRadius))/feather)
		for i := range fillColor {
			f.color[i] += alpha * (fillColor[i] - f.color[i])
		}
	}
}

// renderPixel returns the color of pixel (x, y) with the person composited over background.
func (p Pose) renderPixel(background rgb, x, y int) rgb {
	faceWidth := float64(p.Face.Dx())
	offsetX := float64(x-p.Face.Min.X)/faceWidth - 0.5
	offsetY := float64(y-p.Face.Min.Y)/faceWidth - 0.5
	if math.Abs(offsetX) > 1 || offsetY < -0.9 || offsetY > 1.8 {
		return background
	}
	sin, cos := math.Sincos(p.Roll)
	pixel := fragment{
		x:     math.Abs(offsetX*cos + offsetY*sin), // The face is symmetric, so only one half is defined.
		y:     offsetY*cos - offsetX*sin,
		color: background,
	}
	pixel.drawHeadAndShoulders(&p.Person)
	pixel.drawEye(&p.Person)
	pixel.drawNose(&p.Person)
	pixel.drawMouth(&p.Person, p.MouthOpening)
	return pixel.color
}

func (f *fragment) drawHeadAndShoulders(person *Person) {
	hairCenterY := (person.hairBottomY - 0.75) / 2
	hairRadiusY := (person.hairBottomY + 0.75) / 2
	f.blendEllipse(0, hairCenterY, 0.56, hairRadiusY, 0.06, 1, person.hairColor)       // Back hair.
	f.blendEllipse(0, 1.25, 0.9, 0.55, 0.04, 1, person.shirtColor)                     // Shoulders.
	f.blendEllipse(0, 0.58, 0.2, 0.26, 0.1, 1, person.skinColor.scale(0.75))           // Neck.
	f.blendEllipse(0, 0, person.jawRadius, 0.6, 0.04, 1, person.skinColor.scale(0.85)) // Face.
	f.blendEllipse(0, -0.05, person.jawRadius, 0.55, 0.6, 1, person.skinColor)         // Highlight.
	f.blendEllipse(0, person.hairlineY-0.16, 0.44, 0.16, 0.15, 1, person.hairColor)    // Front hair.
	if person.hasBeard {
		f.blendEllipse(0, 0.5, 0.25, 0.14, 0.3, 0.85, person.hairColor)
	}
}

func (f *fragment) drawEye(person *Person) {
	f.blendEllipse(person.eyeX, -0.13, 0.17, 0.11, 0.9, 0.8, person.skinColor.scale(0.45)) // Socket.
	f.blendEllipse(person.eyeX, -0.22, 0.13, 0.028, 0.5, 0.9, person.hairColor.scale(0.5)) // Eyebrow.
	f.blendEllipse(person.eyeX, -0.115, 0.085, 0.035, 0.3, 1, scleraColor)
	f.blendEllipse(person.eyeX, -0.118, 0.042, 0.042, 0.3, 1, person.irisColor)
	if person.hasGlasses {
		f.blendEllipse(person.eyeX, -0.11, 0.15, 0.1, 0.06, 0.4, lensColor)
	}
}

func (f *fragment) drawNose(person *Person) {
	shadowColor := person.skinColor.scale(0.45)
	f.blendEllipse(0.1, 0.06, 0.05, 0.13, 1, 0.3, shadowColor)   // Side.
	f.blendEllipse(0, 0.145, 0.11, 0.045, 0.8, 0.8, shadowColor) // Base.
}

func (f *fragment) drawMouth(person *Person, opening float64) {
	lipColor := rgb{person.skinColor[0] * 0.72, person.skinColor[1] * 0.45, person.skinColor[2] * 0.5}
	f.blendEllipse(0, 0.31, person.mouthRadius, 0.05+0.02*opening, 0.4, 0.9, lipColor)
	f.blendEllipse(0, 0.31, 0.9*person.mouthRadius, 0.012+0.025*opening, 0.5, 1, mouthInteriorColor)
}
