package queue

import "testing"

func TestSlotsAreLimitedAndSharedFairly(t *testing.T) {
	tests := []struct {
		name    string
		maxJobs int
		scans   []Input
		results map[string]Result

		want        []string
		wantActive  int
		wantWaiting bool
	}{{
		name:        "the global limit stops the round",
		maxJobs:     2,
		scans:       []Input{scanWith("a", "a1", "a2", "a3")},
		want:        []string{"a1", "a2"},
		wantActive:  2,
		wantWaiting: true,
	}, {
		name:        "the active Jobs of a deleted scan count against the global limit",
		maxJobs:     2,
		scans:       []Input{scanWith("a", "a1", "a2"), Input{UID: "deleted"}.withJobs(activeJob("d1"))},
		want:        []string{"a1"},
		wantActive:  2,
		wantWaiting: true,
	}, {
		name:       "a scan at job.maxConcurrent leaves the slots to other scans, and is not waiting for one",
		maxJobs:    10,
		scans:      []Input{scanWith("a", "a1", "a2").withMaxConcurrent(1), scanWith("b", "b1", "b2")},
		want:       []string{"a1", "b1", "b2"},
		wantActive: 3,
	}, {
		name:       "existing Jobs count against job.maxConcurrent",
		maxJobs:    10,
		scans:      []Input{scanWith("a", "a1", "a2", "a3").withMaxConcurrent(2).withJobs(activeJob("a1"))},
		want:       []string{"a2"},
		wantActive: 2,
	}, {
		name:       "scans take turns",
		maxJobs:    10,
		scans:      []Input{scanWith("a", "a1", "a2", "a3"), scanWith("b", "b1", "b2"), scanWith("idle")},
		want:       []string{"a1", "b1", "a2", "b2", "a3"},
		wantActive: 5,
	}, {
		name:    "the scan with the fewest active Jobs goes first",
		maxJobs: 4,
		scans: []Input{
			scanWith("a", "a1", "a2", "a3").withJobs(activeJob("a1"), activeJob("a2")),
			scanWith("b", "b1", "b2").withJobs(activeJob("b1")),
		},
		want:        []string{"b2"},
		wantActive:  4,
		wantWaiting: true,
	}, {
		name:       "an image that turns out not to be due takes no slot",
		maxJobs:    1,
		scans:      []Input{scanWith("a", "a1", "a2")},
		results:    map[string]Result{"a1": {Outcome: NotDue}},
		want:       []string{"a1", "a2"},
		wantActive: 1,
	}, {
		name:       "a scan that has changed sits out the rest of the round",
		maxJobs:    10,
		scans:      []Input{scanWith("a", "a1", "a2"), scanWith("b", "b1")},
		results:    map[string]Result{"a1": {Outcome: ScanChanged}},
		want:       []string{"a1", "b1"},
		wantActive: 1,
	}, {
		name:       "a scan whose Job is rejected leaves the slot to another scan",
		maxJobs:    1,
		scans:      []Input{scanWith("a", "a1", "a2"), scanWith("b", "b1")},
		results:    map[string]Result{"a1": {Outcome: Failed}},
		want:       []string{"a1", "b1"},
		wantActive: 1,
	}, {
		name:        "a Job that may have been created takes a slot",
		maxJobs:     1,
		scans:       []Input{scanWith("a", "a1"), scanWith("b", "b1")},
		results:     map[string]Result{"a1": {Outcome: Failed, JobMayExist: true}},
		want:        []string{"a1"},
		wantActive:  1,
		wantWaiting: true,
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			round := queueOf(tt.maxJobs, tt.scans...).NewRound(now)
			expectEqual(t, "candidates", tt.want, drain(round, tt.results))
			expectEqual(t, "active Jobs", tt.wantActive, round.ActiveJobs())
			expectEqual(t, "images waiting", tt.wantWaiting, round.ImagesWaiting())
		})
	}
}

func TestScansAlternateWhenOnlyOneSlotFreesUpAtATime(t *testing.T) {
	q := New(1)
	var got []string
	for range 4 {
		q.Update(scanWith("a", "a1"), now)
		q.Update(scanWith("b", "b1"), now)
		got = append(got, drain(q.NewRound(now), nil)...)
	}
	expectEqual(t, "candidates", []string{"a1", "b1", "a1", "b1"}, got)
}
