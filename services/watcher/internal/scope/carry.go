package scope

import (
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
)

// lookBack is how long a pod that has ended still counts as a sighting of its images. It bounds the
// outage of the watcher's in which none is missed.
const lookBack = 24 * time.Hour

// Carry brings forward what the pods no longer show: when each image was first seen, and the
// images that have just gone. Those are dropped when the spec has been edited, since the edit may
// be what took them out of scope.
func (s *Scope) Carry(earlier map[string]*statemsg.Image, edited bool, now time.Time) {
	running := map[string]bool{}
	for _, image := range s.Images {
		for _, ref := range image.Refs {
			running[ref] = true
		}
	}
	for key, before := range earlier {
		if image := s.Images[key]; image != nil {
			if before.InScope() {
				image.Since = before.Since
			}
			continue
		}
		gone := *before
		if gone.InScope() {
			gone.GoneSince = now.UTC().Truncate(time.Second)
		}
		// A tag whose pods have now reported their digest has not gone; it has another key.
		resolved := gone.Digest == "" && !slices.ContainsFunc(gone.Refs, func(ref string) bool { return !running[ref] })
		if expiry := gone.GoneSince.Add(s.linger); !edited && !resolved && now.Before(expiry) {
			s.Images[key] = &gone
			s.Changes = schedule.Earliest(s.Changes, expiry)
		}
	}
	s.addEnded()
}

// addEnded adds the images of pods that were never seen running.
func (s *Scope) addEnded() {
	known := map[string]bool{}
	for _, image := range s.Images {
		for _, ref := range image.Refs {
			known[ref] = true
		}
	}
	ended, _ := s.ended.images(true, func(u use) bool {
		// When a container ends, its imageID can change to another name for the same content.
		ref, _ := imageref.Parse(u.ref)
		return !known[u.ref] || imageref.ParseImageID(u.imageID).Repository == ref.Repository
	})
	for key, image := range ended {
		if s.Images[key] == nil {
			image.GoneSince, s.Images[key] = image.Since, image
		}
	}
}
