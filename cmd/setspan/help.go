package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the maximum length of a line of help, in characters.
const helpWidth = 80

// helpSection is a heading and a two-column list of commands or flags.
type helpSection struct {
	title   string
	entries []helpEntry
}

type helpEntry struct {
	name        string
	description string
}

// installHelp replaces cobra's help and usage output for root and all its subcommands.
func installHelp(root *cobra.Command) {
	cobra.EnableCommandSorting = false // List the commands in the order in which they were added.
	root.SetHelpFunc(func(command *cobra.Command, _ []string) {
		fmt.Fprint(command.OutOrStdout(), formatHelp(command))
	})
	root.SetUsageFunc(func(command *cobra.Command) error {
		_, err := fmt.Fprint(command.OutOrStderr(), formatHelp(command))
		return err
	})
}

// formatHelp returns the description, usage, examples, subcommands and flags of command.
func formatHelp(command *cobra.Command) string {
	var help strings.Builder
	for _, paragraph := range splitDescription(command) {
		if !isPreformatted(paragraph) {
			paragraph = strings.Join(wrapText(paragraph, helpWidth), "\n")
		}
		fmt.Fprintf(&help, "%s\n\n", paragraph)
	}
	fmt.Fprintf(&help, "Usage:\n  %s\n", formatUsageLine(command))
	if command.HasExample() {
		fmt.Fprintf(&help, "\nExamples:\n%s\n", command.Example)
	}
	writeSections(&help, listCommandSections(command))
	writeSections(&help, describeFlagSections(command))
	if command.HasAvailableSubCommands() {
		fmt.Fprintf(&help, "\nRun `%s COMMAND --help` for a command's arguments and flags.\n", command.CommandPath())
	}
	return help.String()
}

// splitDescription returns the paragraphs of command's description.
func splitDescription(command *cobra.Command) []string {
	description := strings.TrimSpace(cmp.Or(command.Long, command.Short+"."))
	return strings.Split(description, "\n\n")
}

// isPreformatted reports whether paragraph is indented. Its line breaks are then kept.
func isPreformatted(paragraph string) bool {
	return strings.HasPrefix(paragraph, " ") || strings.HasPrefix(paragraph, "\t")
}

func formatUsageLine(command *cobra.Command) string {
	if command.HasAvailableSubCommands() {
		return command.CommandPath() + " COMMAND [arguments] [flags]"
	}
	return command.UseLine()
}

// listCommandSections returns one section per group of subcommands, or one section if command has no groups.
func listCommandSections(command *cobra.Command) []helpSection {
	groups := append(slices.Clone(command.Groups()), &cobra.Group{Title: "Commands"})
	var sections []helpSection
	for _, group := range groups {
		section := helpSection{title: group.Title}
		for _, subcommand := range command.Commands() {
			if subcommand.GroupID == group.ID && !subcommand.Hidden {
				entry := helpEntry{name: subcommand.Name(), description: subcommand.Short}
				section.entries = append(section.entries, entry)
			}
		}
		if len(section.entries) > 0 {
			sections = append(sections, section)
		}
	}
	return sections
}

func describeFlagSections(command *cobra.Command) []helpSection {
	var sections []helpSection
	for _, flagSection := range listFlagSections(command) {
		section := helpSection{title: flagSection.title}
		for _, flag := range flagSection.flags {
			section.entries = append(section.entries, describeFlag(flag))
		}
		sections = append(sections, section)
	}
	return sections
}

// describeFlag returns a name such as "-o, --output FILE", and a description that ends in the default, if any.
func describeFlag(flag *pflag.Flag) helpEntry {
	placeholder, description := pflag.UnquoteUsage(flag)
	name := "--" + flag.Name
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	if placeholder != "" {
		name += " " + strings.ToUpper(placeholder)
	}
	hasZeroDefault := slices.Contains([]string{"", "0", "false", "[]"}, flag.DefValue)
	if !hasZeroDefault && !strings.Contains(description, "(default: ") {
		description += " (default: " + flag.DefValue + ")"
	}
	return helpEntry{name: name, description: description}
}

// writeSections writes sections with all their descriptions in one column, wrapped to helpWidth.
func writeSections(out io.Writer, sections []helpSection) {
	nameWidth := 0
	for _, section := range sections {
		for _, entry := range section.entries {
			nameWidth = max(nameWidth, len(entry.name))
		}
	}
	const padding = "  "
	descriptionWidth := helpWidth - nameWidth - 2*len(padding)
	for _, section := range sections {
		fmt.Fprintf(out, "\n%s:\n", section.title)
		for _, entry := range section.entries {
			name := entry.name
			for _, line := range wrapText(entry.description, descriptionWidth) {
				fmt.Fprintf(out, "%s%-*s%s%s\n", padding, nameWidth, name, padding, line)
				name = ""
			}
		}
	}
}

// wrapText breaks text at whitespace into lines of at most width characters. A longer word is not split.
func wrapText(text string, width int) []string {
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(text) {
		switch {
		case line == "":
			line = word
		case utf8.RuneCountInString(line+" "+word) <= width:
			line += " " + word
		default:
			lines = append(lines, line)
			line = word
		}
	}
	return append(lines, line)
}
