package cascade

import (
	"image"
	"slices"
	"time"

	"github.com/setspan/setspan/detect"
	"github.com/setspan/setspan/internal/geometry"
)

const (
	sceneSide = 64
	// A cell has changed if its gray level differs by more than maxLevelNoise.
	maxLevelNoise = 16
	// minChangedCells is the number of cells that the smallest detectable face covers.
	minChangedCells = 4
)

// scene is a frame reduced to a 64×64 grid of gray cells. The zero value differs from every frame.
type scene struct {
	timestamp time.Duration
	bounds    image.Rectangle
	levels    []byte
}

func newScene(frame detect.Image, timestamp time.Duration) scene {
	grid := frame.ReadGray(frame.Bounds(), image.Pt(sceneSide, sceneSide))
	defer grid.Close()
	return scene{timestamp: timestamp, bounds: frame.Bounds(), levels: grid.ToBytes()}
}

// hasChangedSince reports whether enough has changed, outside the heads of faces, to hold a new face.
func (s scene) hasChangedSince(earlier scene, faces []image.Rectangle) bool {
	return s.countChangedCells(earlier, faces) >= minChangedCells
}

// countChangedCells counts the cells that differ from earlier, outside the heads of faces.
func (s scene) countChangedCells(earlier scene, faces []image.Rectangle) int {
	if s.bounds != earlier.bounds {
		return len(s.levels)
	}
	count := 0
	for i, level := range s.levels {
		difference := int(level) - int(earlier.levels[i])
		if max(difference, -difference) <= maxLevelNoise {
			continue
		}
		column, row := i%sceneSide, i/sceneSide
		center := image.Pt((2*column+1)*s.bounds.Dx(), (2*row+1)*s.bounds.Dy()).Div(2 * sceneSide)
		isOnHead := slices.ContainsFunc(faces, func(face image.Rectangle) bool {
			return center.In(geometry.ExpandToHead(face))
		})
		if !isOnHead {
			count++
		}
	}
	return count
}
