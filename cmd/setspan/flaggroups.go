package main

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagGroup is a heading of the help and the names of its flags, in display order.
type flagGroup struct {
	title     string
	flagNames []string
}

const (
	mainFlagsTitle = "Main flags"
	// ungroupedFlagsTitle is the heading of the flags that no group lists. A test requires that there are none.
	ungroupedFlagsTitle = "Ungrouped flags"
)

// leadingFlagGroups holds, by command name, the groups that come first in that command's help.
// The main flags are the few that most users need.
var leadingFlagGroups = map[string][]flagGroup{
	"train":  {{mainFlagsTitle, []string{"output", "backbone", "detect", "head"}}},
	"enroll": {{mainFlagsTitle, []string{"frames", "crops"}}},
	"adapt": {
		{mainFlagsTitle, []string{"output", "labelled", "backbone", "detect"}},
		{"Adaptation", []string{"method", "classifier", "dim", "normalize", "seed"}},
	},
	"predict": {{mainFlagsTitle, []string{"threshold", "top", "each", "json", "csv"}}},
	"scan":    {{mainFlagsTitle, []string{"report", "fps", "threshold", "top", "json", "csv"}}},
	"serve": {
		{mainFlagsTitle, []string{"listen", "token-file"}},
		{"Predictions", []string{"threshold", "top", "frames"}},
		{"Request limits", []string{"max-size", "timeout", "queue"}},
	},
	"info": {{mainFlagsTitle, []string{"json"}}},
	"eval": {{mainFlagsTitle, []string{"report", "threshold", "each", "json"}}},
	"compare": {
		{mainFlagsTitle, []string{"heads", "backbone", "report", "json"}},
		{"Splits", []string{"train-sets", "repeats", "lengths", "seed"}},
	},
	"extract": {{mainFlagsTitle, []string{"output", "like", "backbone", "detect"}}},
	"worker":  {{mainFlagsTitle, []string{"nats", "nats-listen", "root"}}},
	"doctor":  {{mainFlagsTitle, []string{"device", "weights"}}},
}

// sharedFlagGroups follow the leading groups. A command shows those flags of them that it has and has not shown yet.
var sharedFlagGroups = []flagGroup{
	{"Feature extraction", []string{"detect", "frames", "size", "each", "crops", "embed-backbone"}},
	{"Runtime", []string{"device", "precision", "threads", "no-cache", "weights"}},
	{"Training", []string{
		"epochs", "all-epochs", "batch-size", "learning-rate", "anchor-rate", "whole-sets", "variants", "seed",
	}},
	{"Fine-tuning", []string{"finetune", "frame-width", "finetune-epochs", "finetune-rate"}},
	{"Subspaces", []string{"dim", "cutoff", "normalize", "plain-pca"}},
	{"Log heads", []string{"anchors", "start", "tether", "hidden", "plain-layers", "filters", "pooling"}},
	{"ONNX backbone (with --backbone FILE.onnx)", []string{"scale", "mean", "std", "channels", "onnx-output"}},
	{"Distributed extraction", []string{
		"nats", "nats-listen", "nats-token-file", "nats-creds", "nats-ca", "nats-cert", "nats-key",
	}},
	// cobra defines help and version, and no-descriptions for the completion commands.
	{"General flags", []string{"verbose", "no-descriptions", "help", "version"}},
}

// flagSection is a flagGroup with the flags that one command shows in it.
type flagSection struct {
	title string
	flags []*pflag.Flag
}

// listFlagSections returns the non-empty sections of command's help. Each flag is in exactly one.
func listFlagSections(command *cobra.Command) []flagSection {
	var sections []flagSection
	isListed := map[string]bool{}
	for _, group := range slices.Concat(leadingFlagGroups[command.Name()], sharedFlagGroups) {
		section := flagSection{title: group.title}
		for _, name := range group.flagNames {
			flag := command.Flags().Lookup(name)
			if flag != nil && !isListed[name] {
				section.flags = append(section.flags, flag)
				isListed[name] = true
			}
		}
		sections = append(sections, section)
	}

	ungrouped := flagSection{title: ungroupedFlagsTitle}
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !isListed[flag.Name] {
			ungrouped.flags = append(ungrouped.flags, flag)
		}
	})
	sections = append(sections, ungrouped)

	return slices.DeleteFunc(sections, func(section flagSection) bool {
		return len(section.flags) == 0
	})
}
