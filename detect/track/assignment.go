package track

import (
	"math"
	"slices"
)

const unassigned = -1

// solveAssignment returns for each row of affinities a distinct column, or unassigned, so that the sum of the
// chosen affinities is greatest. An affinity of 0 forbids a pair. It is the Hungarian algorithm in its
// shortest-augmenting-path form, O(n²·m) for n rows and m columns.
func solveAssignment(affinities [][]float64) []int {
	assignment := slices.Repeat([]int{unassigned}, len(affinities))
	if len(affinities) == 0 {
		return assignment
	}
	columnCount := len(affinities[0])
	// Dummy columns of affinity 0 let every row be matched.
	paddedCount := max(columnCount, len(affinities))
	solver := assignmentSolver{
		affinities:       affinities,
		rowPotentials:    make([]float64, len(affinities)),
		columnPotentials: make([]float64, paddedCount),
		rowOfColumn:      slices.Repeat([]int{unassigned}, paddedCount),
	}
	for row := range affinities {
		solver.addRow(row)
	}
	for column, row := range solver.rowOfColumn[:columnCount] {
		if row != unassigned && affinities[row][column] > 0 {
			assignment[row] = column
		}
	}
	return assignment
}

// assignmentSolver holds a minimum-cost matching of the rows added so far, and its dual variables.
type assignmentSolver struct {
	affinities       [][]float64
	rowPotentials    []float64
	columnPotentials []float64
	rowOfColumn      []int
}

func (s *assignmentSolver) getReducedCost(row, column int) float64 {
	cost := 0.0
	if column < len(s.affinities[row]) {
		cost = -s.affinities[row][column]
	}
	return cost - s.rowPotentials[row] - s.columnPotentials[column]
}

// addRow runs Dijkstra's algorithm from newRow to the nearest free column, and flips the matching along that path.
func (s *assignmentSolver) addRow(newRow int) {
	columnCount := len(s.rowOfColumn)
	distances := slices.Repeat([]float64{math.Inf(1)}, columnCount)
	predecessors := make([]int, columnCount)
	isVisited := make([]bool, columnCount)

	column := unassigned
	pathCost := 0.0
	for row := newRow; row != unassigned; row = s.rowOfColumn[column] {
		nearest := unassigned
		for next := range columnCount {
			if isVisited[next] {
				continue
			}
			if distance := pathCost + s.getReducedCost(row, next); distance < distances[next] {
				distances[next] = distance
				predecessors[next] = column
			}
			if nearest == unassigned || distances[next] < distances[nearest] {
				nearest = next
			}
		}
		column = nearest
		pathCost = distances[column]
		isVisited[column] = true
	}

	s.updatePotentials(newRow, pathCost, distances, isVisited)
	for predecessors[column] != unassigned {
		s.rowOfColumn[column] = s.rowOfColumn[predecessors[column]]
		column = predecessors[column]
	}
	s.rowOfColumn[column] = newRow
}

// updatePotentials keeps every reduced cost non-negative, and those along the augmenting path zero.
func (s *assignmentSolver) updatePotentials(newRow int, pathCost float64, distances []float64, isVisited []bool) {
	s.rowPotentials[newRow] += pathCost
	for column, row := range s.rowOfColumn {
		if isVisited[column] && row != unassigned {
			s.rowPotentials[row] += pathCost - distances[column]
			s.columnPotentials[column] -= pathCost - distances[column]
		}
	}
}
