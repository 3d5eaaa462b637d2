package main

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/setspan/setspan/internal/testenv"
)

func TestEveryFlagIsInGroup(t *testing.T) {
	for _, command := range listCommands(newTestRootCommand()) {
		for _, section := range listFlagSections(command) {
			if section.title != ungroupedFlagsTitle {
				continue
			}
			for _, flag := range section.flags {
				t.Errorf("%s --%s is in no group: add it to flaggroups.go", command.CommandPath(), flag.Name)
			}
		}
	}
}

func TestLeadingGroupsListFlagsOfTheirCommand(t *testing.T) {
	root := newTestRootCommand()
	for commandName, groups := range leadingFlagGroups {
		command, _, err := root.Find([]string{commandName})
		testenv.RequireNoError(t, err)
		for _, group := range groups {
			for _, name := range group.flagNames {
				if command.Flags().Lookup(name) == nil {
					t.Errorf("group %q lists --%s, which %s does not have", group.title, name, commandName)
				}
			}
		}
	}
}

func TestSharedGroupsListDefinedFlags(t *testing.T) {
	root := newTestRootCommand()
	for _, group := range sharedFlagGroups {
		for _, name := range group.flagNames {
			if !isFlagDefined(root, name) {
				t.Errorf("group %q lists --%s, which no command has", group.title, name)
			}
		}
	}
}

func TestEveryCommandIsInGroup(t *testing.T) {
	for _, command := range newTestRootCommand().Commands() {
		if command.GroupID == "" {
			t.Errorf("%s is in no group: add it with addCommandGroup", command.CommandPath())
		}
	}
}

func TestHelpListsEveryFlagOnce(t *testing.T) {
	for _, command := range listCommands(newTestRootCommand()) {
		help := formatHelp(command)
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if count := strings.Count(help, "\n  "+describeFlag(flag).name+"  "); count != 1 {
				t.Errorf("help of %s lists --%s %d times, expected once", command.CommandPath(), flag.Name, count)
			}
		})
	}
}

func TestHelpFitsWidth(t *testing.T) {
	root := newTestRootCommand()
	// The shell commands in the help of `completion bash` and its siblings are cobra's, and cannot be wrapped.
	for _, command := range append(slices.Clone(root.Commands()), root) {
		for line := range strings.SplitSeq(formatHelp(command), "\n") {
			if length := utf8.RuneCountInString(line); length > helpWidth {
				t.Errorf("help of %s has a line of %d characters, expected at most %d: %s",
					command.CommandPath(), length, helpWidth, line)
			}
		}
	}
}

func TestWrapText(t *testing.T) {
	testCases := []struct {
		text     string
		expected []string
	}{
		{"one two three", []string{"one two", "three"}},
		{"one\ntwo", []string{"one two"}},
		{"N×N×N 1", []string{"N×N×N 1"}},
		{"a unbreakable b", []string{"a", "unbreakable", "b"}},
	}
	for _, testCase := range testCases {
		if actual := wrapText(testCase.text, 7); !slices.Equal(actual, testCase.expected) {
			t.Errorf("wrapText(%q, 7) is %q, expected %q", testCase.text, actual, testCase.expected)
		}
	}
}
