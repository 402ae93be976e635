package query

import (
	"context"
	"sync"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const (
	// maxMemos limits the answers that a snapshot keeps. Each can take tens of megabytes.
	maxMemos = 6
	// maxPastMemoSize is the most periods that an answer about the past may have, and still be kept.
	maxPastMemoSize = 30_000
	// maxPastMemoAge is how long an answer about the past is reused. It states the time that it covers.
	maxPastMemoAge = time.Minute
)

// memoKey has all that an answer about the present depends on, apart from the snapshot that keeps it.
type memoKey struct {
	view          *View
	name, request string
	findings      uint64
	nextExpiry    time.Time
	stale         bool
	problem       string
}

type memo struct {
	get     func() (any, error)
	created time.Time
}

// memoized reuses an answer for as long as working it out again would give the same, because the web page sorts,
// filters and pages it in many requests. The answer must not be changed.
func memoized[T any](
	ctx context.Context, v *View, name string, request catalogapi.FindingsQuery, answer func(context.Context) (T, error),
) (T, error) {
	now, snapshot := v.Now(), v.catalog.Findings.Snapshot()
	matching := snapshot.Matching(now)
	key := memoKey{
		view: v, name: name, request: request.Values().Encode(), findings: snapshot.Generation(),
		nextExpiry: v.exceptions.NextExpiry(now), stale: matching.Stale, problem: matching.Problem,
	}

	kept, ok := v.memos.Get(key)
	if !ok || (!request.IsZero() && now.Sub(kept.(*memo).created).Abs() > maxPastMemoAge) {
		// Other requests may wait for the answer, so the first one's end does not cancel it.
		kept = &memo{created: now, get: sync.OnceValues(func() (any, error) { return answer(context.WithoutCancel(ctx)) })}
		v.memos.Add(key, kept)
	}
	result, err := kept.(*memo).get()
	if err != nil || (!request.IsZero() && sizeOf(result) > maxPastMemoSize) {
		v.memos.Remove(key)
	}
	return result.(T), err
}

func sizeOf(answer any) int {
	switch answer := answer.(type) {
	case interface{ Size() int }:
		return answer.Size()
	case *Licenses:
		return answer.size
	case *catalogapi.FindResult:
		return len(answer.Images)
	}
	return 0
}
