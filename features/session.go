package features

import (
	"errors"
	"image"
	"slices"
	"sync"

	"github.com/setspan/setspan/internal/onnx"
	"github.com/setspan/setspan/internal/onnxrt"
	"github.com/setspan/setspan/models"
)

// SessionSettings configure a [Session]. The zero value is ready to use.
type SessionSettings struct {
	// Device runs the network. The default is [Auto].
	Device Device
	// Threads is the number of CPU threads per run, of which concurrent runs share all but one.
	// The default is the number of cores.
	Threads int
	// ChannelsLast makes a GPU run convolutions in NHWC layout, which tensor cores need for FP16.
	// The default is the ChannelsLast of the graph for [OpenGraph], and false for [Open].
	ChannelsLast bool
}

// Session is a [Backbone] that runs an ONNX model.
type Session struct {
	session *onnxrt.Session
	input   imageInput
	pooling averagePooling
	// inputBuffers holds values of type *[]byte, so that input tensors are not allocated for every batch.
	inputBuffers sync.Pool
}

// imageInput describes how one image is stored in a model's input tensor.
type imageInput struct {
	size        image.Point
	elementType onnxrt.ElementType
	// shape is that of the tensor without its batch axis.
	shape     []int
	packImage func(destination []byte, source *image.NRGBA)
}

// Open loads an arbitrary ONNX image model, given the content of its file and its signature from [InspectModel].
func Open(model []byte, signature Signature, settings SessionSettings) (*Session, error) {
	if err := signature.Validate(); err != nil {
		return nil, err
	}
	outputName := signature.Output
	if signature.CastOutput {
		model, outputName = onnx.AppendFloat32Output(model, outputName)
	}
	runtimeModel := onnxrt.Model{
		Content:        model,
		InputNames:     []string{signature.Input},
		OutputNames:    []string{outputName},
		FixedBatchSize: signature.Batch,
	}
	input := imageInput{
		size:        signature.Size,
		elementType: signature.getElementType(),
		shape:       signature.getImageShape(),
		packImage:   signature.packImage,
	}
	pooling := averagePooling{inputSize: signature.Size, isInputChannelsLast: signature.Layout == layoutNHWC}
	return newSession(runtimeModel, input, pooling, settings)
}

// OpenGraph loads a graph that a [models.Network] built, for input images of the given size.
func OpenGraph(graph models.Graph, size image.Point, settings SessionSettings) (*Session, error) {
	if err := ValidateSize(size); err != nil {
		return nil, err
	}
	if graph.InputFormat == nil {
		return nil, errors.New("the graph has no InputFormat")
	}
	runtimeModel := onnxrt.Model{
		Content:     graph.Model,
		InputNames:  []string{graph.InputName},
		OutputNames: []string{graph.OutputName},
	}
	input := imageInput{
		size:        size,
		elementType: onnxrt.Uint8,
		shape:       graph.InputFormat.GetImageShape(size),
		packImage:   graph.InputFormat.PackImage,
	}
	settings.ChannelsLast = settings.ChannelsLast || graph.ChannelsLast
	return newSession(runtimeModel, input, averagePooling{inputSize: size}, settings)
}

func newSession(
	model onnxrt.Model, input imageInput, pooling averagePooling, settings SessionSettings,
) (*Session, error) {
	session, err := onnxrt.OpenSession(model, onnxrt.Settings(settings))
	if err != nil {
		return nil, err
	}
	return &Session{
		session:      session,
		input:        input,
		pooling:      pooling,
		inputBuffers: sync.Pool{New: func() any { return new([]byte) }},
	}, nil
}

// Device returns the device in use, which is never [Auto].
func (s *Session) Device() Device {
	return s.session.GetDevice()
}

// BatchSize implements [Backbone]. It halves whenever a GPU runs out of memory.
func (s *Session) BatchSize() int {
	return s.session.GetMaxBatchSize()
}

// Embed implements [Backbone]. It accepts any number of images and splits them into batches.
func (s *Session) Embed(images []*image.NRGBA) ([][]float32, error) {
	if err := validateImages(images, s.input.size); err != nil {
		return nil, err
	}
	buffer := s.inputBuffers.Get().(*[]byte)
	defer s.inputBuffers.Put(buffer)
	buildInputs := func(batch onnxrt.Batch) []onnxrt.Input {
		input := s.input.packBatch(*buffer, images[batch.Start:][:batch.ItemCount], batch.PaddedSize)
		*buffer = input.Data
		return []onnxrt.Input{input}
	}
	var vectors [][]float32
	handleOutputs := func(batch onnxrt.Batch, outputs []onnxrt.Output) error {
		pooled, err := s.pooling.poolOutput(outputs[0], batch.PaddedSize)
		if err != nil {
			return err
		}
		vectors = append(vectors, pooled[:batch.ItemCount]...)
		return nil
	}
	if err := s.session.RunBatches(len(images), buildInputs, handleOutputs); err != nil {
		return nil, err
	}
	return vectors, nil
}

// Close implements [Backbone].
func (s *Session) Close() error {
	return s.session.Close()
}

// packBatch returns a tensor of paddedSize images, which reuses buffer if its capacity suffices.
// The padding repeats the last image, because a blank image could produce NaN.
func (in imageInput) packBatch(buffer []byte, images []*image.NRGBA, paddedSize int) onnxrt.Input {
	imageByteCount := onnxrt.CountElements(in.shape) * in.elementType.GetByteCount()
	byteCount := paddedSize * imageByteCount
	data := slices.Grow(buffer[:0], byteCount)[:byteCount]
	for i := range paddedSize {
		in.packImage(data[i*imageByteCount:], images[min(i, len(images)-1)])
	}
	return onnxrt.Input{ElementType: in.elementType, Shape: append([]int{paddedSize}, in.shape...), Data: data}
}
