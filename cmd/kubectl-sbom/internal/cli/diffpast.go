package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// pairsOfMoments pairs what each container ran at the start of the time with what it ran at the end.
func (d *differ) pairsOfMoments(ctx context.Context, name string) ([]diffPair, error) {
	gaps, err := d.readTime(ctx, name)
	if err != nil {
		return nil, err
	}
	t, err := d.readTimeline(ctx, name)
	if err != nil {
		return nil, err
	}
	from, to := d.imagesAt(t, gaps.Time.From, gaps), d.imagesAt(t, gaps.Time.To, gaps)

	containers, err := d.chooseContainers(t, sets.KeySet(from).Union(sets.KeySet(to)))
	var pairs []diffPair
	for _, container := range containers {
		pair := diffPair{container: container}
		if image, ran := from[container]; ran {
			pair.from = t.sideOf(image)
		}
		if image, ran := to[container]; ran {
			pair.to = t.sideOf(image)
		}
		pairs = append(pairs, pair)
	}
	return pairs, err
}

// pairsOfLatestRollouts pairs each container's latest image with its previous one, or with itself if it had none.
func (d *differ) pairsOfLatestRollouts(ctx context.Context, name string) ([]diffPair, error) {
	t, err := d.readTimeline(ctx, name)
	if err != nil {
		return nil, err
	}
	d.checkSeenAt(t.name, t.gaps.Time.To, t.gaps)
	latest := t.latest()
	if !latest.stopped.IsZero() {
		d.notef("%s last ran at %s.", name, zonedTime(latest.stopped))
	}

	containers, err := d.chooseContainers(t, sets.KeySet(latest.byContainer))
	var pairs []diffPair
	for _, container := range containers {
		to := latest.byContainer[container]
		from, exists := t.previous(container, to)
		if exists {
			d.checkRolloutSeen(t, periodOf(from), periodOf(to))
		} else {
			from = to
			d.notef("%sThe history has no earlier image of %s than %s.",
				containerPrefix(container), name, describeImage(to, nil))
		}
		pairs = append(pairs, diffPair{container: container, from: t.sideOf(from), to: t.sideOf(to), noEarlier: !exists})
	}
	d.output.NoEarlierImage = !slices.ContainsFunc(pairs, func(pair diffPair) bool { return !pair.noEarlier })
	return pairs, err
}

// sideAt returns the one image that a name stood for at a moment.
func (d *differ) sideAt(ctx context.Context, name string, moment time.Time, gaps *catalogapi.Gaps) (diffSide, error) {
	t, err := d.readTimeline(ctx, name)
	if err != nil {
		return nil, err
	}
	images := d.imagesAt(t, moment, gaps)
	containers, err := d.chooseContainers(t, sets.KeySet(images))
	if err != nil {
		return nil, err
	}

	chosen := images[containers[0]]
	if slices.ContainsFunc(containers, func(other string) bool { return !sameDigestOrName(images[other], chosen) }) {
		return nil, fmt.Errorf("%s ran several images at %s: choose %s with -c",
			name, zonedTime(moment), english.WordSeries(containers, "or"))
	}
	return t.sideOf(chosen), nil
}

// readTime returns the time that the catalog understood, which it prints the first time, and a name's gaps in it.
func (d *differ) readTime(ctx context.Context, name string) (*catalogapi.Gaps, error) {
	past, err := d.pastImages(ctx, d.cluster, catalogapi.FindingsQuery{Target: name, When: d.when})
	if err != nil {
		return nil, err
	}
	if d.output.Time == nil || past.Time == nil {
		d.output.Time, err = past.Time, d.confirmTime(d.when, past.Time)
	}
	return &past.Gaps, err
}

func (d *differ) readTimeline(ctx context.Context, name string) (*timeline, error) {
	past, err := d.pastImages(ctx, d.cluster, catalogapi.FindingsQuery{Target: name})
	if err != nil {
		return nil, err
	}
	return d.timelineOf(name, past)
}

func (d *differ) timelineOf(name string, past *catalogapi.PastImages) (*timeline, error) {
	if past.Time == nil {
		return nil, errNoHistory
	}
	if len(past.Images) == 0 {
		return nil, fmt.Errorf("the history has no image of %s", name)
	}
	t := &timeline{
		name: name, images: d.filter.apply(past.Images), gaps: &past.Gaps,
		isWorkload: past.TargetKind == catalogapi.TargetWorkload,
	}
	if len(t.images) == 0 {
		return nil, fmt.Errorf("no image of %s in the history matches --platform", name)
	}

	namespaces := sets.New[string]()
	for _, image := range t.images {
		namespaces.Insert(inventory.NamespaceText(image.Workloads[0].Namespace, image.Workloads[0].NamespaceDeleted))
	}
	if t.isWorkload && len(namespaces) > 1 {
		return nil, fmt.Errorf("several namespaces had %s: choose %s with -n",
			name, english.WordSeries(sets.List(namespaces), "or"))
	}
	if repositories := t.repositories(); !t.isWorkload && len(repositories) > 1 {
		return nil, fmt.Errorf("%s names images of several repositories: choose %s",
			name, english.WordSeries(sets.List(repositories), "or"))
	}
	return t, nil
}

// imagesAt returns each container's image at a moment. It says if another moment stands in, or if there is a gap.
func (d *differ) imagesAt(t *timeline, moment time.Time, gaps *catalogapi.Gaps) map[string]catalogapi.Image {
	d.checkSeenAt(t.name, moment, gaps)
	s := t.at(moment)
	const standIn = "The history has no image of %s at %s. Using the %s at %s."
	if !s.stopped.IsZero() {
		d.notef(standIn, t.name, zonedTime(moment), "last before that, which stopped", zonedTime(s.stopped))
	} else if !s.started.IsZero() {
		d.notef(standIn, t.name, zonedTime(moment), "first after that, which started", zonedTime(s.started))
	}
	return s.byContainer
}

// chooseContainers applies -c to the containers that ran. It returns at least one, sorted, or an error.
func (d *differ) chooseContainers(t *timeline, ran sets.Set[string]) ([]string, error) {
	switch {
	case d.container == "" || !t.isWorkload:
		return sets.List(ran), nil
	case ran.Has(d.container):
		return []string{d.container}, nil
	}
	return nil, fmt.Errorf("%s did not run a container %q then: use %s",
		t.name, d.container, english.WordSeries(sets.List(ran), "or"))
}
