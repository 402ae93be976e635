package admit

import (
	"fmt"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
)

// pauses holds the registries that no Job may pull from. They come from the ImageScans and Jobs of
// every scan, so they outlast a restart.
type pauses map[string]pause

type pause struct {
	until time.Time
	// asked is false when a Job has failed and why is not yet known.
	asked bool
}

func (p pauses) add(registry string, one pause, now time.Time) {
	if registry != "" && one.until.After(now) && one.until.After(p[registry].until) {
		p[registry] = one
	}
}

func (p pauses) note(in input, now time.Time) {
	add := func(registry string, until time.Time, asked bool) { p.add(registry, pause{until, asked}, now) }
	for _, record := range in.records {
		if retry := record.Status.NextRetryAt; retry != nil {
			add(record.Status.PausedRegistry, retry.Time, true)
		}
	}
	for _, job := range in.jobs {
		switch message := in.view.Jobs[job.name]; {
		case !job.failed || in.recorded(job):
		case message == nil || message.Phase == statemsg.JobStarted: // its message is about to come, and will queue us
			for _, registry := range imageref.Registries(job.task.Image.Refs) {
				add(registry, now.Add(time.Second), false)
			}
		case message.RateLimit != nil:
			add(message.RateLimit.Registry, message.RateLimit.Until, true)
		}
	}
}

// of returns the zero time for an image that may be pulled.
func (p pauses) of(image *statemsg.Image) (until time.Time, why hold) {
	if len(p) == 0 {
		return until, why
	}
	for _, registry := range imageref.Registries(image.Refs) {
		if found, ok := p[registry]; found.asked {
			return found.until, hold(fmt.Sprintf("%s has asked for a pause until %s.", registry, found.until.UTC().Format(time.RFC3339)))
		} else if ok {
			until = found.until
		}
	}
	return until, why
}
