package main

import (
	"errors"
	"image"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/setspan/setspan/internal/portrait"
	"github.com/setspan/setspan/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"setspan": main})
}

// TestScripts runs testdata/*.txtar. Each script has its own cache, and a free loopback address in $ADDRESS.
// In addition to testscript's commands, it can use:
//
//	write-video FILE PERSON SEED    write a video of the synthetic person with index PERSON
//	write-faceless-video FILE       write a video that shows only the background
//	expect-exit STATUS ARGS...      run setspan with ARGS, and require the exit status STATUS
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("SETSPAN_CACHE", filepath.Join(env.WorkDir, ".cache"))
			env.Setenv("ADDRESS", testenv.FindFreeAddress(t))
			return nil
		},
		Cmds: map[string]func(script *testscript.TestScript, isNegated bool, args []string){
			"write-video":          writeVideo,
			"write-faceless-video": writeFacelessVideo,
			"expect-exit":          expectExitStatus,
		},
	})
}

func writeVideo(script *testscript.TestScript, _ bool, args []string) {
	person := parseInteger(script, args[1])
	seed := parseInteger(script, args[2])
	script.Check(portrait.WriteClip(script.MkAbs(args[0]), person, seed))
}

func writeFacelessVideo(script *testscript.TestScript, _ bool, args []string) {
	const frameCount = 10
	drawFrame := func(int) *image.RGBA {
		return portrait.DrawScene(portrait.ClipSize, 0)
	}
	script.Check(portrait.WriteVideo(script.MkAbs(args[0]), frameCount, drawFrame))
}

func expectExitStatus(script *testscript.TestScript, _ bool, args []string) {
	expectedStatus := parseInteger(script, args[0])
	actualStatus := exitSuccess
	err := script.Exec("setspan", args[1:]...)
	if exitErr, ok := errors.AsType[*exec.ExitError](err); ok {
		actualStatus = exitErr.ExitCode()
	} else {
		script.Check(err)
	}
	if actualStatus != expectedStatus {
		script.Fatalf("exit status is %d, expected %d", actualStatus, expectedStatus)
	}
}

func parseInteger(script *testscript.TestScript, text string) int {
	value, err := strconv.Atoi(text)
	script.Check(err)
	return value
}
