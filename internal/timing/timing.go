// Package timing accumulates the elapsed time of named processing stages.
package timing

import (
	"fmt"
	"strings"
	"sync"
	"time"
)

// StageTimer stores the total duration of each stage. The zero value is ready to use. It is safe for concurrent use.
type StageTimer struct {
	mutex sync.Mutex
	// stageNames are the keys of durations, in order of first completion.
	stageNames []string
	durations  map[string]time.Duration
}

// StartStage starts a measurement. Calling stop adds the elapsed time to the total of the named stage.
func (s *StageTimer) StartStage(name string) (stop func()) {
	start := time.Now()
	return func() {
		s.addDuration(name, time.Since(start))
	}
}

func (s *StageTimer) addDuration(name string, elapsed time.Duration) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.durations == nil {
		s.durations = map[string]time.Duration{}
	}
	if _, ok := s.durations[name]; !ok {
		s.stageNames = append(s.stageNames, name)
	}
	s.durations[name] += elapsed
}

// DrainSummary returns the totals in seconds, such as "decode 1.25, detect 0.40", and resets the timer.
// The stages are in order of first completion.
func (s *StageTimer) DrainSummary() string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var parts []string
	for _, name := range s.stageNames {
		parts = append(parts, fmt.Sprintf("%s %.2f", name, s.durations[name].Seconds()))
	}
	s.stageNames = nil
	s.durations = nil
	return strings.Join(parts, ", ")
}
