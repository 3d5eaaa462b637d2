package main

import (
	"context"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/setspan/setspan/pipeline"
)

func (a *app) newDoctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check the native libraries, devices, weights and cache",
		Long: `Check the native libraries, the devices, the pretrained weights and the cache, and print how to get
whatever is not available. Nothing is downloaded.

An optional component that is not available is listed as absent. A required one is listed as MISSING, and the
exit status is then 1.`,
		Example: "  setspan doctor\n  setspan doctor --device cuda",
		Args:    requireArguments(),
		RunE: a.newRunFunc(func(_ context.Context, p *pipeline.Pipeline, _ []string) error {
			return printChecks(a.console, p.Doctor())
		}),
	}
	a.addDeviceFlags(command)
	return command
}

// printChecks prints one row per check. It returns errAlreadyReported if a required check failed.
func printChecks(out io.Writer, checks []pipeline.Check) error {
	hasFailure := false
	table := newTable(out)
	for _, check := range checks {
		if check.Err == nil {
			table.addRow(check.Part, "ok", translateMessage(check.Found))
			continue
		}
		status := "absent"
		if !check.Optional {
			status = "MISSING"
			hasFailure = true
		}
		table.addRow(check.Part, status, translateMessage(strings.TrimSpace(check.Err.Error())))
		if hint := pipeline.Hint(check.Err); hint != "" {
			table.addRow("", "", "hint: "+translateMessage(hint))
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	if hasFailure {
		return errAlreadyReported
	}
	return nil
}
