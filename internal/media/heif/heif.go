// Package heif decodes HEIC and AVIF images with libheif.
package heif

/*
#cgo pkg-config: libheif
#include <libheif/heif.h>
*/
import "C"

import (
	"errors"
	"fmt"
	"image"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/setspan/setspan/internal/hint"
)

// initLibrary loads libheif's decoder plugins.
var initLibrary = sync.OnceFunc(func() { C.heif_init(nil) })

// Decode returns the primary image of a file, with its orientation applied and 8 bits per channel.
// It calls validateSize before it decodes any pixels, and returns that function's error.
func Decode(content []byte, validateSize func(width, height int) error) (*image.NRGBA, error) {
	initLibrary()

	// libheif retains the pointer to content until the context is freed.
	data := unsafe.Pointer(unsafe.SliceData(content))
	var pinner runtime.Pinner
	pinner.Pin(data)
	defer pinner.Unpin()

	heifContext := C.heif_context_alloc()
	defer C.heif_context_free(heifContext)
	C.heif_context_set_max_decoding_threads(heifContext, 0)
	status := C.heif_context_read_from_memory_without_copy(heifContext, data, C.size_t(len(content)), nil)
	if err := convertStatus(status); err != nil {
		return nil, err
	}

	var handle *C.struct_heif_image_handle
	status = C.heif_context_get_primary_image_handle(heifContext, &handle)
	if err := convertStatus(status); err != nil {
		return nil, err
	}
	defer C.heif_image_handle_release(handle)

	width := int(C.heif_image_handle_get_width(handle))
	height := int(C.heif_image_handle_get_height(handle))
	if err := validateSize(width, height); err != nil {
		return nil, err
	}
	return decodeHandle(handle)
}

func decodeHandle(handle *C.struct_heif_image_handle) (*image.NRGBA, error) {
	options := C.heif_decoding_options_alloc()
	defer C.heif_decoding_options_free(options)
	options.convert_hdr_to_8bit = 1

	var decoded *C.struct_heif_image
	status := C.heif_decode_image(handle, &decoded, C.heif_colorspace_RGB, C.heif_chroma_interleaved_RGBA, options)
	if err := convertStatus(status); err != nil {
		return nil, err
	}
	defer C.heif_image_release(decoded)

	var stride C.int
	plane := C.heif_image_get_plane_readonly(decoded, C.heif_channel_interleaved, &stride)
	width := C.heif_image_get_width(decoded, C.heif_channel_interleaved)
	height := C.heif_image_get_height(decoded, C.heif_channel_interleaved)
	if plane == nil || width < 1 || height < 1 || stride < 4*width {
		return nil, fmt.Errorf("libheif returned no valid RGBA plane: size %d×%d, stride %d", width, height, stride)
	}
	pixels := slices.Clone(unsafe.Slice((*byte)(plane), int(stride)*int(height)))
	return &image.NRGBA{Pix: pixels, Stride: int(stride), Rect: image.Rect(0, 0, int(width), int(height))}, nil
}

// convertStatus returns the Go error for a libheif status, or nil for success.
func convertStatus(status C.struct_heif_error) error {
	if status.code == C.heif_error_Ok {
		return nil
	}
	err := errors.New(strings.TrimSpace(C.GoString(status.message)))
	message := strings.ToLower(err.Error())
	if strings.Contains(message, "plugin") || strings.Contains(message, "unsupported codec") {
		return hint.Add(err,
			"install libheif's decoders: the packages libheif-plugin-libde265 and libheif-plugin-dav1d")
	}
	return err
}
