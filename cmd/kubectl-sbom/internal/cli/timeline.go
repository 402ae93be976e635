package cli

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// podStartup is how long after a pod's first container the others are expected to have started.
const podStartup = 5 * time.Minute

// timeline is the whole history of a workload or an image. It has at least one period.
type timeline struct {
	name string
	// images has an entry for each period.
	images []catalogapi.Image
	// isWorkload is false for an image, whose periods all count as those of one container with no name.
	isWorkload bool
	// gaps are those of the whole history. Their Time is not nil, and ends at the catalog's now.
	gaps *catalogapi.Gaps
}

// snapshot is what a timeline ran at a moment.
type snapshot struct {
	byContainer map[string]catalogapi.Image
	// stopped or started is set if nothing ran at the moment. It is when the images that stand in for it did so.
	stopped, started time.Time
}

// at returns the newest image that each container ran at a moment. If nothing ran then, it returns the last images
// before the moment, or else the first after it.
func (t *timeline) at(moment time.Time) snapshot {
	started := t.startedBy(moment)
	if len(started) == 0 {
		return t.first()
	}

	var s snapshot
	if last := periodOf(slices.MaxFunc(started, compareLastRuns)); endsBefore(last, moment) {
		moment, s.stopped = last.To, last.To
	}
	running := inventory.Filter(started, func(image catalogapi.Image) bool { return !endsBefore(periodOf(image), moment) })
	s.byContainer = t.pick(running, slices.MaxFunc)
	return s
}

// first returns the images of the first pod, whose containers did not all start in the same second.
func (t *timeline) first() snapshot {
	first := periodOf(slices.MinFunc(t.images, compareStarts))
	deadline := first.From.Add(podStartup)
	if endsBefore(first, deadline) {
		deadline = first.To
	}
	return snapshot{byContainer: t.pick(t.startedBy(deadline), slices.MinFunc), started: first.From}
}

// latest returns what runs now, or else what ran last. It does not rely on the local clock.
func (t *timeline) latest() snapshot {
	return t.at(time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC))
}

// previous returns the image that a container ran last, apart from the given one.
func (t *timeline) previous(container string, latest catalogapi.Image) (catalogapi.Image, bool) {
	others := inventory.Filter(t.images, func(image catalogapi.Image) bool {
		return t.containerOf(image) == container && !sameDigestOrName(image, latest)
	})
	if len(others) == 0 {
		return catalogapi.Image{}, false
	}
	return slices.MaxFunc(others, compareLastRuns), true
}

// sideOf returns every entry of an image, for all of its platforms, starting with the given one.
func (t *timeline) sideOf(chosen catalogapi.Image) diffSide {
	same := inventory.Filter(t.images, func(image catalogapi.Image) bool { return sameDigestOrName(image, chosen) })
	return append(diffSide{chosen}, same...)
}

// repositories returns those of the images' refs, unless all are one image.
func (t *timeline) repositories() sets.Set[string] {
	repositories := sets.New[string]()
	if !slices.ContainsFunc(t.images, func(image catalogapi.Image) bool { return !sameDigestOrName(image, t.images[0]) }) {
		return repositories
	}
	for _, image := range t.images {
		if ref, err := imageref.Parse(image.Name()); err == nil {
			repositories.Insert(ref.Repository)
		}
	}
	return repositories
}

func (t *timeline) startedBy(moment time.Time) []catalogapi.Image {
	return inventory.Filter(t.images, func(image catalogapi.Image) bool { return !periodOf(image).From.After(moment) })
}

// pick chooses among each container's images by their start.
func (t *timeline) pick(
	images []catalogapi.Image, choose func([]catalogapi.Image, func(a, b catalogapi.Image) int) catalogapi.Image,
) map[string]catalogapi.Image {
	chosen := map[string]catalogapi.Image{}
	for _, image := range images {
		container := t.containerOf(image)
		if other, exists := chosen[container]; exists {
			image = choose([]catalogapi.Image{other, image}, compareStarts)
		}
		chosen[container] = image
	}
	return chosen
}

func (t *timeline) containerOf(image catalogapi.Image) string {
	if !t.isWorkload {
		return ""
	}
	return containerOf(image)
}

func sameDigestOrName(a, b catalogapi.Image) bool {
	return a.ContentKey().DigestOrName == b.ContentKey().DigestOrName
}

func compareStarts(a, b catalogapi.Image) int {
	return cmp.Or(periodOf(a).From.Compare(periodOf(b).From), compareEnds(periodOf(a), periodOf(b)))
}

func compareLastRuns(a, b catalogapi.Image) int {
	return cmp.Or(compareEnds(periodOf(a), periodOf(b)), compareStarts(a, b))
}
