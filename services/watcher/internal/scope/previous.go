package scope

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
)

// MergePrevious adds what the running pods no longer show. An image that is still in scope keeps its earlier
// Since. An image that has left the scope is kept for the grace period, unless specChanged says that an edit of
// the scan may be why it left. The images of pods that ended before the watcher saw them run are added too.
func (s *Scope) MergePrevious(previous map[string]*statemsg.Image, specChanged bool, now time.Time) {
	currentRefs := s.refs()
	for key, before := range previous {
		if image := s.Images[key]; image != nil {
			if before.InScope() {
				image.Since = before.Since
			}
			continue
		}

		// An image that was keyed by its tag gets a new key when its pods report a digest. It has not left.
		gotDigest := before.Digest == "" && currentRefs.HasAll(before.Refs...)
		if !specChanged && !gotDigest {
			s.keepForGracePeriod(key, before, now)
		}
	}
	s.addImagesOfEndedPods()
}

func (s *Scope) keepForGracePeriod(key string, previous *statemsg.Image, now time.Time) {
	image := *previous
	if image.InScope() {
		image.GoneSince = now.UTC().Truncate(time.Second)
	}

	expiry := image.GoneSince.Add(s.gracePeriod)
	if now.Before(expiry) {
		s.Images[key] = &image
		s.NextChange = schedule.Earliest(s.NextChange, expiry)
	}
}

func (s *Scope) addImagesOfEndedPods() {
	ended, _ := s.ended.toImages(true)
	for key, image := range ended {
		if known := s.Images[key]; known != nil {
			known.PulledIn = sortedUnique(slices.Concat(known.PulledIn, image.PulledIn), statemsg.MaxPulledIn)
			continue
		}
		image.GoneSince = image.Since // For an ended pod, Since holds the time at which it ended.
		s.Images[key] = image
	}
}

func (s *Scope) refs() sets.Set[string] {
	refs := sets.Set[string]{}
	for _, image := range s.Images {
		refs.Insert(image.Refs...)
	}
	return refs
}
