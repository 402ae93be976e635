package matchserver

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// simulation runs a queue against a matcher that dies whenever its batch has a deadly SBOM.
type simulation struct {
	queue   *queue
	pending []string
	now     time.Time
	crashes int
	fatal   []string
}

func newSimulation() *simulation { return &simulation{queue: newQueue(), now: time.Now()} }

func (s *simulation) newDatabase(sboms int) {
	s.pending, s.crashes, s.fatal = nil, 0, nil
	for i := range sboms {
		s.pending = append(s.pending, fmt.Sprint(i))
	}
}

func (s *simulation) next(process string) []string {
	s.queue.endBatch(process)
	batch, fatal := s.queue.next(func(limit int) []string { return s.pending[:min(limit, len(s.pending))] }, s.now)
	for _, checksum := range fatal {
		s.queue.gaveUp(checksum)
		s.remove(checksum)
	}
	s.fatal = append(s.fatal, fatal...)
	for _, checksum := range batch {
		s.queue.fetched(checksum, true)
	}
	return batch
}

func (s *simulation) remove(checksum string) {
	s.pending = slices.DeleteFunc(s.pending, func(other string) bool { return other == checksum })
}

func (s *simulation) run(t *testing.T, deadly ...string) {
	t.Helper()
	for round := 0; len(s.pending) > 0; round++ {
		if round > 1000 {
			t.Fatalf("%d SBOMs are never finished", len(s.pending))
		}
		batch := s.next(fmt.Sprint("process", s.crashes))
		if slices.ContainsFunc(batch, func(checksum string) bool { return slices.Contains(deadly, checksum) }) {
			s.crashes++
			continue
		}
		for _, checksum := range batch {
			s.queue.finished(checksum)
			s.remove(checksum)
		}
	}
}

func TestOnlyTheSBOMsThatStopTheMatcherAreGivenUp(t *testing.T) {
	s := newSimulation()
	for _, step := range []struct {
		name        string
		deadly      []string
		wantCrashes int
	}{
		{name: "the first database", deadly: []string{"3", "4", "70"}, wantCrashes: 2 + 3*(maxCrashes-1)},
		{name: "the next gives each one more try", deadly: []string{"3", "4", "70"}, wantCrashes: 3},
		{name: "with more memory"},
	} {
		s.newDatabase(100)
		s.run(t, step.deadly...)
		if !slices.Equal(s.fatal, step.deadly) || s.crashes != step.wantCrashes {
			t.Errorf("%s: gave up on %v after %d crashes, want %v after %d",
				step.name, s.fatal, s.crashes, step.deadly, step.wantCrashes)
		}
	}
}

func TestAMatcherThatDropsABatchAndLivesIsNotBlamed(t *testing.T) {
	s := newSimulation()
	s.newDatabase(100)
	for range 2 * maxCrashes {
		if batch := s.next("the same"); len(batch) != batchSize || batch[0] != "0" {
			t.Fatalf("got the batch %v, want the first again", batch)
		}
	}
}

func TestUnreadableSBOMsStandAsideForAWhile(t *testing.T) {
	s := newSimulation()
	s.newDatabase(2*batchSize + 1)
	for _, checksum := range s.pending[:2*batchSize] {
		s.queue.unreadable(checksum, s.now)
	}
	if batch := s.next("a"); !slices.Equal(batch, s.pending[2*batchSize:]) {
		t.Errorf("got the batch %v, want only the readable SBOM", batch)
	}
	s.now = s.now.Add(retryUnreadable)
	if batch := s.next("a"); !slices.Equal(batch, s.pending[:batchSize]) {
		t.Errorf("got the batch %v, want the first SBOMs again", batch)
	}
}
