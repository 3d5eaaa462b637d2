package onnxrt

import (
	"errors"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
)

func TestMalformedDeviceNamesAreRejected(t *testing.T) {
	for _, device := range []Device{"gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999999999999"} {
		_, err := OpenSession(newIdentityModel(0), Settings{Device: device})
		testenv.AssertErrorContains(t, err, "unknown device", string(device))
	}
}

// A wrong index would run a worker on another worker's GPU without any error.
// Package features tests the effect of the other provider options on a real GPU.
func TestDeviceNameSelectsCUDADeviceID(t *testing.T) {
	for device, expected := range map[Device]string{CUDA: "0", "cuda:0": "0", "cuda:08": "8", NewCUDADevice(12): "12"} {
		testenv.RequireNoError(t, device.Validate())
		if actual := getCUDAProviderOptions(Settings{Device: device})["device_id"]; actual != expected {
			t.Errorf("device_id of %s = %q, expected %q", device, actual, expected)
		}
	}
}

func TestCUDAErrorOmitsSourceLocations(t *testing.T) {
	cause := errors.New("/src/provider.cc:1844 Get [ONNXRuntimeError] : 1 : FAIL : /src/cuda_call.cc:129 CudaCall " +
		"CUDA failure 35: driver is too old ; GPU=-1 ; file=/src/info.cc ; line=62")
	err := newCUDAError(cause, "update the driver")
	if expected := "CUDA is not available: CUDA failure 35: driver is too old"; err.Error() != expected {
		t.Errorf("message = %q, expected %q", err, expected)
	}
	if !errors.Is(err, cause) {
		t.Errorf("error %v does not wrap its cause", err)
	}
}
