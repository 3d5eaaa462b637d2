package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/setspan/setspan/internal/atomicfile"
)

// validateOutputPath returns an error if outputPath is not writable or is one of inputPaths.
// Commands call it first, so that they do not fail only after the computation.
func validateOutputPath(outputPath string, inputPaths ...string) error {
	outputInfo, err := os.Stat(outputPath)
	if err != nil {
		return atomicfile.CheckWritable(outputPath)
	}
	for _, inputPath := range inputPaths {
		inputInfo, err := os.Stat(inputPath)
		if err == nil && os.SameFile(outputInfo, inputInfo) {
			return fmt.Errorf("cannot write %s: it is an input", outputPath)
		}
	}
	return atomicfile.CheckWritable(outputPath)
}

// validateReportPath is validateOutputPath for --report. An empty reportPath is valid, and means no report.
func validateReportPath(reportPath string, inputPaths ...string) error {
	if reportPath == "" {
		return nil
	}
	// Requiring the extension keeps a mistyped command line from overwriting a model or a manifest.
	extension := strings.ToLower(filepath.Ext(reportPath))
	if !strings.HasPrefix(extension, ".htm") {
		return newOptionError("--report %q must end in .html", reportPath)
	}
	return validateOutputPath(reportPath, inputPaths...)
}
