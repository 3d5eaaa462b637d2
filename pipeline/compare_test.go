package pipeline_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/setspan/setspan/internal/testenv"
	"github.com/setspan/setspan/pipeline"
)

// groupedStripes has two sets of each class in each group.
var groupedStripes = stripeData{classCount: 3, setsPerClass: 6, framesPerSet: 4, groupCount: 3}

// listGroups returns the distinct groups of the sets of groupedStripes that are named dataPath#<index>.
func listGroups(t *testing.T, dataPath string, setNames []string) []int {
	t.Helper()
	var groups []int
	for _, name := range setNames {
		setIndex, err := strconv.Atoi(strings.TrimPrefix(name, dataPath+"#"))
		testenv.RequireNoError(t, err)
		groups = append(groups, setIndex/groupedStripes.classCount%groupedStripes.groupCount)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func TestCompareUsesSameGroupedSplitsForAllHeads(t *testing.T) {
	t.Parallel()
	const trainSetsPerClass, testSetsPerClass, splitCount = 2, 4, 6
	p := newPipeline(t, pipeline.Options{})
	dataPath := writeStripes(t, groupedStripes)
	options := pipeline.CompareOptions{
		Heads:     []string{"msm", "vote"},
		TrainSets: trainSetsPerClass,
		Repeats:   splitCount,
		Lengths:   []int{1},
		Dim:       2, // Only msm uses it.
	}
	comparison, err := p.Compare(t.Context(), dataPath, options)
	testenv.RequireNoError(t, err)

	for _, setNames := range comparison.Splits {
		assertEqual(t, "training sets in a split", len(setNames), trainSetsPerClass*groupedStripes.classCount)
		assertEqual(t, "training groups in a split", len(listGroups(t, dataPath, setNames)), 1)
	}
	allGroups := listGroups(t, dataPath, slices.Concat(comparison.Splits...))
	assertAtLeast(t, "training groups over all splits", len(allGroups), 2)
	for i, result := range comparison.Heads {
		name := options.Heads[i]
		assertEqual(t, name+": Mean", result.Mean, 1)
		assertEqual(t, name+": len(BySplit)", len(result.BySplit), splitCount)
		assertEqual(t, name+": Pooled.Sets", result.Pooled.Sets, splitCount*testSetsPerClass*groupedStripes.classCount)
		assertAtLeast(t, name+": accuracy on single frames", result.Lengths[0].Mean, 0.9)
	}

	options.Heads = []string{"gda"}
	gdaComparison, err := p.Compare(t.Context(), dataPath, options)
	testenv.RequireNoError(t, err)
	if !slices.EqualFunc(gdaComparison.Splits, comparison.Splits, slices.Equal) {
		t.Errorf("splits for gda = %v, expected those for msm and vote, %v", gdaComparison.Splits, comparison.Splits)
	}
}

func TestCompareRefusesImpossibleSplits(t *testing.T) {
	t.Parallel()
	p := newPipeline(t, pipeline.Options{})
	groupedPath := writeStripes(t, groupedStripes)
	_, err := p.Compare(t.Context(), groupedPath, pipeline.CompareOptions{Heads: []string{"gda"}, TrainSets: 5})
	testenv.AssertErrorContains(t, err, groupedPath, "groups leave no way")

	oneSetPerClassPath := writeStripes(t, stripeData{classCount: 2, setsPerClass: 1, framesPerSet: 50})
	_, err = p.Compare(t.Context(), oneSetPerClassPath, pipeline.CompareOptions{})
	testenv.AssertErrorContains(t, err, `"0" has 1, "1" has 1`)
}
