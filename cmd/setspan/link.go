package main

// pkg-config lists every OpenCV module, and each unused shared library adds to the startup time.
// --as-needed, which is not the default of every GCC, drops them. It affects only the libraries that follow it,
// so it is set in package main, whose linker flags come first.

// #cgo LDFLAGS: -Wl,--as-needed
import "C"
