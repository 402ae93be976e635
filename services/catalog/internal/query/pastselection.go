package query

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/journal"
	"github.com/stocktake-k8s/stocktake/internal/timerange"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/past"
)

// lastMillisecond makes a time include all of its second.
const lastMillisecond = 999

// pastSelection is the runs that a question about the past is about, and the gaps that any search of them has.
type pastSelection struct {
	*past.Selection
	gaps catalogapi.Gaps
}

// selectRuns applies a request's time, namespace, target and owner. With no time it selects the whole history. A target
// or an owner that the history has never had is an error, so that it cannot be answered with "no". Only Whole and
// EveryScan are read from choice.
func (p *pastView) selectRuns(request catalogapi.FindingsQuery, choice past.Request) (*pastSelection, error) {
	if err := checkSelectorSizes(request); err != nil {
		return nil, err
	}
	asked, err := p.timeOf(request.When)
	if err != nil {
		return nil, err
	}
	if len(p.deletedNamed(request.Namespace)) == 0 {
		if err := p.validateNamespace(request.Namespace); err != nil {
			return nil, err
		}
	}

	choice.IsDeleted = p.isDeleted
	choice.From, choice.To = history.At(asked.From), history.At(asked.To)+lastMillisecond
	if err := p.narrowToTarget(&choice, &request); err != nil {
		return nil, err
	}
	if request.Owner != "" {
		choice.Narrow(func(period *history.Period) bool { return strings.EqualFold(period.Owner, request.Owner) })
	}
	if request.Platform != "" {
		choice.Narrow(func(period *history.Period) bool { return period.Image.Platform == request.Platform })
	}

	s := &pastSelection{Selection: past.Select(p.history.Timelines, p.catalog.Archive, choice)}
	if request.Owner != "" && !s.Known {
		return nil, errorf(NotFound, "no workload that the question is about has had the owner %.200q", request.Owner)
	}
	if request.Platform != "" && !s.Known {
		return nil, errUnknownPlatform(request.Platform)
	}
	s.gaps = catalogapi.Gaps{Namespace: request.Namespace, InScope: request.InScope, Time: &asked}
	s.gaps.UncoveredNamespaces = []string{}
	s.AddGaps(&s.gaps)
	p.addBlockedScans(&s.gaps)
	p.addHistoryGaps(&s.gaps, history.Span{From: choice.From, To: choice.To + 1})
	return s, nil
}

func (p *pastView) timeOf(when catalogapi.When) (catalogapi.TimeRange, error) {
	now := p.now.UTC().Truncate(time.Second)
	if when.IsZero() {
		// The second in which the history starts is partly before it.
		start := min(p.history.Start(), history.At(now)).Time().Add(time.Second - 1).Truncate(time.Second)
		return catalogapi.TimeRange{From: start, To: now}, nil
	}
	asked, err := timerange.Parse(when, now, "")
	if err != nil {
		return asked, badRequest(err)
	}
	return asked, nil
}

// accessIn returns the access to the containers in a namespace, or in all for "". If the namespace exists, an earlier
// one with its name is left out.
func (p *pastView) accessIn(name string) func(*journal.Container) past.Access {
	type key struct {
		scan      types.UID
		namespace journal.Namespace
	}
	known := map[key]past.Access{}
	_, exists := p.current[name]
	return func(c *journal.Container) past.Access {
		if name != "" && (c.Namespace.Name != name || (exists && p.isDeleted(c.Namespace))) {
			return past.Hidden
		}
		k := key{scan: c.Scan.UID, namespace: c.Namespace}
		if _, ok := known[k]; !ok {
			known[k] = p.access(k.scan, k.namespace)
		}
		return known[k]
	}
}

// narrowToTarget prefers a workload to an image whose ref has the same shape. If the target has a namespace, that
// becomes the request's.
func (p *pastView) narrowToTarget(choice *past.Request, request *catalogapi.FindingsQuery) error {
	choice.Access = p.accessIn(request.Namespace)
	if request.Target == "" || p.narrowToWorkload(choice, request.Namespace, request.Target) {
		return nil
	}

	namespace, workload, _ := strings.Cut(request.Target, "/")
	if namespace != "" && strings.Count(workload, "/") == 1 && p.narrowToWorkload(choice, namespace, workload) {
		if request.Namespace != "" && request.Namespace != namespace {
			return errOtherNamespace(request.Target, request.Namespace)
		}
		request.Namespace = namespace
		return nil
	}

	if images := p.imagesNamed(choice.Access, request.Target); len(images) > 0 {
		choice.Keeps = func(period *history.Period) bool { return images.Has(period.Image.Content) }
		return nil
	}
	return errUnknownTarget("the history has no workload or image", request.Target, request.Namespace)
}

func (p *pastView) narrowToWorkload(choice *past.Request, namespace, name string) bool {
	access, isNamed := p.accessIn(namespace), inventory.WorkloadNamed(name)
	narrowed := func(c *journal.Container) past.Access {
		if !isNamed(&stocktake.Workload{Kind: c.Kind, Name: c.Workload}) {
			return past.Hidden
		}
		return access(c)
	}
	found := slices.ContainsFunc(p.history.Timelines, func(t *history.Timeline) bool {
		return narrowed(&t.Container) != past.Hidden
	})
	if found {
		choice.Access = narrowed
	}
	return found
}

// imagesNamed returns the Content of the visible images that a name refers to.
func (p *pastView) imagesNamed(access func(*journal.Container) past.Access, name string) sets.Set[uint64] {
	candidateFor := candidatesNamed(name)
	var candidates []catalogapi.Image
	contents := map[catalogapi.ContentKey]uint64{}
	for _, timeline := range p.history.Timelines {
		level := access(&timeline.Container)
		for i := 0; i < len(timeline.Periods) && level != past.Hidden; i++ {
			image := timeline.Periods[i].Image
			if candidate, ok := candidateFor(image, level); ok {
				candidates, contents[candidate.ContentKey()] = append(candidates, candidate), image.Content
			}
		}
	}

	named := sets.New[uint64]()
	for _, image := range inventory.LookupEveryTag(candidates, name) {
		named.Insert(contents[image.ContentKey()])
	}
	return named
}

// candidatesNamed returns a function that describes an image if a name may refer to it. It only compares text, because
// parsing a year of refs would be slow.
func candidatesNamed(name string) func(*history.Image, past.Access) (catalogapi.Image, bool) {
	ref, digest, _ := strings.Cut(name, "@")
	digest = cmp.Or(inventory.DigestIn(name), digest, ref)
	base, _, _ := strings.Cut(path.Base(ref), ":")

	return func(image *history.Image, access past.Access) (catalogapi.Image, bool) {
		candidate := catalogapi.Image{Digest: image.Digest, Platform: image.Platform}
		if access.ShowsScanOf(image) {
			candidate.Digest = image.ShownDigest()
		}
		isManifest := candidate.Digest != "" && strings.HasPrefix(image.ManifestDigest, digest)
		if !strings.Contains(image.Ref, base) && !strings.HasPrefix(candidate.Digest, digest) && !isManifest {
			return candidate, false
		}
		candidate.Refs = []string{image.Ref}
		if isManifest {
			candidate.SBOM = &stocktake.SBOM{ManifestDigest: image.ManifestDigest}
		}
		return candidate, true
	}
}

func (p *pastView) addHistoryGaps(gaps *catalogapi.Gaps, asked history.Span) {
	question := history.Question{Span: asked, Now: p.now, IsTargeted: p.isTargeted}
	question.Counts = func(scan types.UID, namespace journal.Namespace) bool {
		return p.access(scan, namespace) != past.Hidden
	}
	current, exists := p.current[gaps.Namespace]
	deleted := p.deletedNamed(gaps.Namespace)

	switch {
	case gaps.Namespace == "":
		question.Namespaces, question.All = append(deleted, p.visibleNamespaces(gaps)...), p.seesAll
	case exists && p.seesAnythingIn(current.Namespace):
		question.Namespaces = []history.Namespace{current}
		for _, earlier := range deleted {
			if earlier.Touches(asked) {
				during := history.Span{From: max(earlier.From, asked.From), To: min(earlier.To+1, asked.To)}
				gaps.HistoryGaps = append(gaps.HistoryGaps, catalogapi.HistoryGap{
					Kind: catalogapi.GapEarlierNamespace, TimeRange: during.Seconds(), Namespaces: []string{earlier.Name},
				})
			}
		}
	case len(deleted) > 0:
		question.Namespaces = deleted
	default:
		// The same goes for a namespace that is hidden, and for one that does not exist.
		gaps.UncoveredNamespaces = []string{gaps.Namespace}
		return
	}
	gaps.HistoryGaps = append(gaps.HistoryGaps, p.history.Gaps(question)...)
}

// visibleNamespaces returns the current namespaces in which the caller sees anything, and says if there may be more.
func (p *pastView) visibleNamespaces(gaps *catalogapi.Gaps) (visible []history.Namespace) {
	for _, name := range slices.Sorted(maps.Keys(p.current)) {
		if namespace := p.current[name]; p.seesAnythingIn(namespace.Namespace) {
			visible = append(visible, namespace)
		}
	}
	gaps.NamespacesUnknown = !p.seesAll
	if p.permissions.seesOnlySomePods() {
		gaps.VisibleNamespaces = sets.List(p.permissions.PodsIn)
	}
	return visible
}
