package nn

import (
	"github.com/viterin/vek"
	"github.com/viterin/vek/vek32"
)

// VectorOperations are elementwise SIMD operations, for loops that Go's compiler does not vectorize.
// Each writes to its first argument. The slices of one call must have equal lengths and must not overlap that argument.
type VectorOperations[T Float] struct {
	Add       func(x, y []T)       // x += y
	Sub       func(x, y []T)       // x −= y
	Mul       func(x, y []T)       // x *= y
	Div       func(x, y []T)       // x /= y
	AddScalar func(x []T, value T) // x += value
	Scale     func(x []T, value T) // x *= value
	ClampMin  func(x []T, bound T) // x = max(x, bound)
	ClampMax  func(x []T, bound T) // x = min(x, bound)
	Sqrt      func(x []T)          // x = √x
	// MulInto sets destination to x·y and returns it.
	MulInto func(destination, x, y []T) []T
	// ScaleInto sets destination to x·value and returns it.
	ScaleInto func(destination, x []T, value T) []T
}

var float32Operations = &VectorOperations[float32]{
	Add:       vek32.Add_Inplace,
	Sub:       vek32.Sub_Inplace,
	Mul:       vek32.Mul_Inplace,
	Div:       vek32.Div_Inplace,
	AddScalar: vek32.AddNumber_Inplace,
	Scale:     vek32.MulNumber_Inplace,
	ClampMin:  vek32.MaximumNumber_Inplace,
	ClampMax:  vek32.MinimumNumber_Inplace,
	Sqrt:      vek32.Sqrt_Inplace,
	MulInto:   vek32.Mul_Into,
	ScaleInto: vek32.MulNumber_Into,
}

var float64Operations = &VectorOperations[float64]{
	Add:       vek.Add_Inplace,
	Sub:       vek.Sub_Inplace,
	Mul:       vek.Mul_Inplace,
	Div:       vek.Div_Inplace,
	AddScalar: vek.AddNumber_Inplace,
	Scale:     vek.MulNumber_Inplace,
	ClampMin:  vek.MaximumNumber_Inplace,
	ClampMax:  vek.MinimumNumber_Inplace,
	Sqrt:      vek.Sqrt_Inplace,
	MulInto:   vek.Mul_Into,
	ScaleInto: vek.MulNumber_Into,
}

// GetVectorOperations returns the operations for the element type T.
func GetVectorOperations[T Float]() *VectorOperations[T] {
	if operations, ok := any(float32Operations).(*VectorOperations[T]); ok {
		return operations
	}
	return any(float64Operations).(*VectorOperations[T])
}
