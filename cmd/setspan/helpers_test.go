package main

import (
	"io"

	"github.com/spf13/cobra"
)

// repositoryRoot is relative to this package's directory, in which tests run.
const repositoryRoot = "../.."

// newTestRootCommand returns the command tree with the commands and flags that cobra adds on execution.
func newTestRootCommand() *cobra.Command {
	root := newRootCommand(&console{stdout: io.Discard, stderr: io.Discard})
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range listCommands(root) {
		command.InitDefaultHelpFlag()
		command.InitDefaultVersionFlag()
	}
	return root
}

// listCommands returns command and all its descendants, in preorder.
func listCommands(command *cobra.Command) []*cobra.Command {
	commands := []*cobra.Command{command}
	for _, subcommand := range command.Commands() {
		commands = append(commands, listCommands(subcommand)...)
	}
	return commands
}

// isFlagDefined reports whether any command under root has the flag name.
func isFlagDefined(root *cobra.Command, name string) bool {
	for _, command := range listCommands(root) {
		if command.Flags().Lookup(name) != nil {
			return true
		}
	}
	return false
}
