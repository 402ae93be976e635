package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
)

// unknownCausePause is how long a registry is paused while the cause of a Job's failure is unknown.
const unknownCausePause = time.Second

// pauses holds the registries that no Job may pull from, by host. Pauses are derived from ImageScans
// and Jobs, so they survive a restart. A pause that one scan causes applies to every scan.
type pauses map[string]pause

type pause struct {
	until time.Time
	// rateLimited is false while a Job has failed and its cause is not yet known.
	rateLimited bool
}

// add keeps the pause that ends last, and ignores one that has already ended.
func (p pauses) add(registry string, added pause, now time.Time) {
	if registry != "" && added.until.After(now) && added.until.After(p[registry].until) {
		p[registry] = added
	}
}

// findPauses returns the pauses that one scan's ImageScans and failed Jobs call for.
func findPauses(in Input, now time.Time) pauses {
	found := pauses{}
	for _, imageScan := range in.ImageScans {
		if retryAt := imageScan.Status.NextRetryAt; retryAt != nil {
			found.add(imageScan.Status.PausedRegistry, pause{until: retryAt.Time, rateLimited: true}, now)
		}
	}
	for _, job := range in.Jobs {
		if job.Failed && !in.hasResult(job) {
			found.addFailedJob(job, in.JobMessages[job.Name], now)
		}
	}
	return found
}

func (p pauses) addFailedJob(job Job, message *statemsg.Job, now time.Time) {
	if message == nil || message.Phase == statemsg.JobStarted {
		// The cause may be a rate limit. The Job's next message gives the cause, and triggers an Update.
		for _, registry := range imageref.Registries(job.Task.Image.Refs) {
			p.add(registry, pause{until: now.Add(unknownCausePause)}, now)
		}
		return
	}
	if limit := message.RateLimit; limit != nil {
		p.add(limit.Registry, pause{until: limit.Until, rateLimited: true}, now)
	}
}

// forImage returns when the image may be pulled again, or the zero time if it may be pulled now.
// The message is set only for a rate limit.
func (p pauses) forImage(image *statemsg.Image) (until time.Time, message string) {
	if len(p) == 0 { // Avoid parsing the refs in the common case.
		return time.Time{}, ""
	}
	for _, registry := range imageref.Registries(image.Refs) {
		found, ok := p[registry]
		if found.rateLimited {
			end := found.until.UTC().Format(time.RFC3339)
			return found.until, fmt.Sprintf("%s has asked for a pause until %s.", registry, end)
		}
		if ok {
			until = found.until
		}
	}
	return until, ""
}

// skipPaused sets images aside from the head of the backlog, until the head is an image that may be pulled.
// It returns when the first skipped image may be pulled again.
func (b *backlog) skipPaused(active pauses) (resumeAt time.Time) {
	for len(b.ready) > 0 {
		until, message := active.forImage(b.ready[0])
		if until.IsZero() || b.copies[b.ready[0].Key] {
			break
		}
		resumeAt = schedule.Earliest(resumeAt, until)
		// Any of the messages would do. Taking the greatest keeps the scan's status stable.
		b.pauseMessage = max(b.pauseMessage, message)
		b.paused = append(b.paused, b.ready[0])
		b.ready = b.ready[1:]
	}
	return resumeAt
}

// restorePaused undoes skipPaused.
func (b *backlog) restorePaused() {
	if len(b.paused) > 0 {
		b.ready = slices.Concat(b.paused, b.ready)
	}
	b.paused = nil
	b.pauseMessage = ""
}
