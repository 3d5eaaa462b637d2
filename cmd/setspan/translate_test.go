package main

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/setspan/setspan/internal/hint"
	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// libraryDirectories are the top-level Go directories other than cmd.
var libraryDirectories = []string{
	"adapt", "detect", "features", "internal", "logmodel", "models", "pipeline", "subspace",
}

// foreignFlags are flags of other programs, which library messages may name.
var foreignFlags = []string{
	"--gpus", // docker run
}

// optionsWithoutFlag are the Go options that library messages name although no flag sets them.
// Only a Go program can cause those messages.
var optionsWithoutFlag = []string{
	"Settings.EigenvalueExponent",
}

func TestTranslateMessage(t *testing.T) {
	expectedByMessage := map[string]string{
		"head msm does not use TrainOptions.Anchors": "head msm does not use --anchors",
		"set Sampling.Detect to none":                "set --detect to none",
		"invalid Settings.Dim -1: expected":          "invalid --dim -1: expected",
		"see ONNXOptions.Mean, Store.Directory.":     "see --mean, --weights.",
		"(ONNXOptions.Deviation)":                    "(--std)",
		"invalid ScanOptions.FPS 1e-300: expected":   "invalid --fps 0: expected",
		"call Pipeline.Adapt again":                  "run `setspan adapt` again",
		"Pipeline.Doctor lists the GPUs":             "`setspan doctor` lists the GPUs",
		"use Pipeline.EmbedBackbone":                 "use --embed-backbone",
	}
	for message, expected := range expectedByMessage {
		if actual := translateMessage(message); actual != expected {
			t.Errorf("translateMessage(%q) is %q, expected %q", message, actual, expected)
		}
	}
}

func TestTranslateMessageKeepsPathsAndLabels(t *testing.T) {
	messages := []string{
		"clips/Options.Device: no such file",
		"Settings.Dim.mp4: no such file",
		"Settings.Dimension/a.mp4: no such file",
		"Meeting.Start: no such file",
		`the model has no class "Model.Info"`,
	}
	for _, message := range messages {
		if actual := translateMessage(message); actual != message {
			t.Errorf("translateMessage(%q) is %q, expected no change", message, actual)
		}
	}
}

func TestConsoleTranslatesErrorAndHint(t *testing.T) {
	var stderr strings.Builder
	console := &console{stderr: &stderr}
	console.printError(hint.Add(errors.New("invalid Options.Device"), "call Pipeline.Doctor"))
	expected := "setspan: error: invalid --device\nsetspan: hint: run `setspan doctor`\n"
	if actual := stderr.String(); actual != expected {
		t.Errorf("standard error is %q, expected %q", actual, expected)
	}
}

func TestDoctorTranslatesChecks(t *testing.T) {
	var stdout strings.Builder
	err := hint.Add(errors.New("Options.Precision is ignored"), "set Store.Directory")
	testenv.RequireNoError(t, printChecks(&stdout, []pipeline.Check{{Part: "INT8", Err: err, Optional: true}}))
	expected := "INT8  absent  --precision is ignored\n              hint: set --weights\n"
	if actual := stdout.String(); actual != expected {
		t.Errorf("output is %q, expected %q", actual, expected)
	}
}

func TestPredictionErrorsAreTranslatedInJSON(t *testing.T) {
	prediction := pipeline.Prediction{
		Status:  pipeline.StatusError,
		Err:     errors.New("set Sampling.Frames"),
		Skipped: []error{errors.New("set Sampling.Detect")},
	}
	translatePredictionErrors(&prediction)
	actual, err := prediction.MarshalJSON()
	testenv.RequireNoError(t, err)
	expected := `"error":"set --frames","skipped":["set --detect"]`
	if !strings.Contains(string(actual), expected) {
		t.Errorf("JSON is %s, expected it to contain %s", actual, expected)
	}
}

func TestTranslationsAreDefinedFlagsAndCommands(t *testing.T) {
	root := newTestRootCommand()
	for _, translations := range []map[string]string{flagByField, commandByMethod} {
		for goName, translation := range translations {
			flagName, isFlag := strings.CutPrefix(translation, "--")
			if isFlag && !isFlagDefined(root, flagName) {
				t.Errorf("%s translates to %s, which no command has", goName, translation)
			}
			commandName, isCommand := strings.CutPrefix(strings.Trim(translation, "`"), "setspan ")
			if isCommand {
				if _, _, err := root.Find([]string{commandName}); err != nil {
					t.Errorf("%s translates to %s: %v", goName, translation, err)
				}
			}
		}
	}
}

func TestLibrariesNameNoFlagsOrCommands(t *testing.T) {
	var commandNames []string
	for _, command := range newTestRootCommand().Commands() {
		commandNames = append(commandNames, command.Name())
	}
	pattern := regexp.MustCompile(`\B--[a-z][a-z0-9-]*|\bsetspan (` + strings.Join(commandNames, "|") + `)\b`)
	for _, literal := range listLibraryLiterals(t) {
		for _, name := range pattern.FindAllString(literal.value, -1) {
			if !slices.Contains(foreignFlags, name) {
				t.Errorf("%s names %q, expected a Go option or method: %q", literal.position, name, literal.value)
			}
		}
	}
}

func TestLibrariesNameOnlyOptionsThatHaveFlags(t *testing.T) {
	typeNames := append(slices.Clone(optionTypes), `\w+Options`, "Pipeline", "Model")
	pattern := regexp.MustCompile(`\b(` + strings.Join(typeNames, "|") + `)(\.[A-Z%]\w*)+`)
	for _, literal := range listLibraryLiterals(t) {
		for _, name := range pattern.FindAllString(translateMessage(literal.value), -1) {
			if !slices.Contains(optionsWithoutFlag, name) {
				t.Errorf("%s names %s, which is not translated: add it to translate.go or to optionsWithoutFlag",
					literal.position, name)
			}
		}
	}
}

type stringLiteral struct {
	position token.Position
	value    string
}

// listLibraryLiterals returns the string literals of the non-test Go files in libraryDirectories.
func listLibraryLiterals(t *testing.T) []stringLiteral {
	t.Helper()
	var literals []stringLiteral
	for _, directory := range libraryDirectories {
		root := filepath.Join(repositoryRoot, directory)
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				literals = append(literals, parseStringLiterals(t, path)...)
			}
			return err
		})
		testenv.RequireNoError(t, err)
	}
	if len(literals) == 0 {
		t.Fatalf("found no string literals in %q", libraryDirectories)
	}
	return literals
}

func parseStringLiterals(t *testing.T, path string) []stringLiteral {
	t.Helper()
	fileSet := token.NewFileSet()
	file, err := parser.ParseFile(fileSet, path, nil, parser.SkipObjectResolution)
	testenv.RequireNoError(t, err)
	var literals []stringLiteral
	for node := range ast.Preorder(file) {
		literal, ok := node.(*ast.BasicLit)
		if !ok || literal.Kind != token.STRING {
			continue
		}
		value, err := strconv.Unquote(literal.Value)
		testenv.RequireNoError(t, err)
		literals = append(literals, stringLiteral{position: fileSet.Position(literal.Pos()), value: value})
	}
	return literals
}
