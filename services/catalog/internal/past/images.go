package past

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/history"
)

// maxRolloutPause is how long a container may have no pod while its image is replaced, as with the strategy Recreate.
const maxRolloutPause = history.Instant(time.Minute / time.Millisecond)

// Chain is some runs of one container that follow each other without a break.
type Chain struct {
	// Runs holds indexes into Selection.Runs, in order. The first starts the Span.
	Runs []int
	history.Span
	EndUnknown, Intermittent bool
}

// Chains groups runs, whose indexes must be sorted and distinct. canJoin can keep two runs apart.
func (s *Selection) Chains(indexes []int, canJoin func(a, b int) bool) (chains []Chain) {
	first := 0
	for position, i := range indexes {
		run := &s.Runs[i]
		if last := len(chains) - 1; last >= 0 && s.continues(&chains[last], i) && canJoin(indexes[position-1], i) {
			chains[last].Runs = indexes[first : position+1]
			chains[last].extend(run.Span, run.EndUnknown, run.Intermittent || s.resumes(&chains[last], run))
			continue
		}
		first = position
		chains = append(chains, Chain{
			Runs: indexes[first : first+1], Span: run.Span, EndUnknown: run.EndUnknown, Intermittent: run.Intermittent,
		})
	}
	return chains
}

func (c *Chain) last() int { return c.Runs[len(c.Runs)-1] }

func (c *Chain) extend(span history.Span, endUnknown, intermittent bool) {
	c.Intermittent = c.Intermittent || intermittent
	if span.To >= c.To {
		c.To, c.EndUnknown = span.To, endUnknown
	}
}

// continues allows a pause only if no other image ran in it: between the runs of a CronJob, and during a rollout.
func (s *Selection) continues(chain *Chain, next int) bool {
	previous, run := &s.Runs[chain.last()], &s.Runs[next]
	switch {
	case previous.Container != run.Container:
		return false
	case run.From <= chain.To:
		return true
	case next != chain.last()+1:
		return false
	}
	isRollout := run.image != previous.image && run.From-chain.To <= maxRolloutPause && !chain.EndUnknown
	return isRollout || s.resumes(chain, run)
}

func (s *Selection) resumes(chain *Chain, run *Run) bool {
	return run.Container.Kind == "CronJob" && run.From > chain.To
}

// Period returns the chain's time for an answer.
func (c *Chain) Period() catalogapi.Period {
	return catalogapi.Period{
		From:         inSeconds(c.From),
		To:           inSeconds(c.To),
		EndUnknown:   c.EndUnknown,
		Intermittent: c.Intermittent,
	}
}

// Image returns the last image of a chain, with its container and the chain's period. It has no SBOM.
func (s *Selection) Image(chain *Chain) catalogapi.Image {
	return s.imageAs(&s.Runs[chain.last()], chain)
}

// ImagesByScan returns a run's image with its SBOM, once for each of its Sources, or once if it has none.
func (s *Selection) ImagesByScan(index int) []catalogapi.Image {
	run, chain := s.Runs[index], s.Chains([]int{index}, Always)[0]
	images := make([]catalogapi.Image, max(len(run.Sources), 1))
	for i := range images {
		if len(run.Sources) > 0 {
			run.Sources = s.Runs[index].Sources[i : i+1]
		}
		images[i] = s.imageAs(&run, &chain)
		images[i].SBOM = run.SBOM()
	}
	return images
}

func (s *Selection) imageAs(run *Run, chain *Chain) catalogapi.Image {
	container := run.Container
	workload := catalogapi.Workload{
		Workload: stocktake.Workload{
			Namespace:  container.Namespace.Name,
			Kind:       container.Kind,
			Name:       container.Workload,
			Owner:      run.Owner,
			Containers: []string{container.Name},
			Running:    new(chain.To == history.Open),
		},
		Period:           new(chain.Period()),
		NamespaceDeleted: s.IsDeleted(container.Namespace),
	}
	if len(chain.Runs) > 1 {
		workload.EarlierImages = max(s.CountImages(chain.Runs)-1, 0)
	}
	if run.Image.Digest == "" && len(run.Sources) > 0 {
		workload.Tag, workload.ScannedByTag = run.Image.Ref, new(metav1.NewTime(run.Sources[0].Image.ScannedAt.Time()))
	}

	image := run.describe()
	image.InScope, image.Workloads, image.WorkloadCount = *workload.Running, []catalogapi.Workload{workload}, 1
	return image
}

// describe returns a run's image without workloads. Its digest is only what the caller may know.
func (r *Run) describe() catalogapi.Image {
	image := catalogapi.Image{
		Refs: []string{r.Image.Ref}, Digest: r.Image.Digest, Platform: r.Image.Platform, ByTag: r.Image.Digest == "",
	}
	scan := &r.Container.Scan
	if len(r.Sources) > 0 {
		scan, image.Digest = r.Sources[0].Scan, r.Sources[0].Image.ShownDigest()
	} else {
		image.Reason, image.Message = r.whyNotSearchable()
	}
	image.Scan = scan.Namespace + "/" + scan.Name
	image.ID = scan.Namespace + "/" + names.ImageScan(scan.Name, string(scan.UID), r.Image.Key)
	return image
}

// Name returns the run's image as ref@digest, or as its ref if the caller may know no digest.
func (r *Run) Name() string {
	shown := history.Image{Image: r.Image.Image}
	if len(r.Sources) > 0 {
		shown.ResolvedDigest = r.Sources[0].Image.ResolvedDigest
	}
	return shown.Name()
}

// whyNotSearchable says nothing about an image that its namespace may only have named. It may be another team's.
func (r *Run) whyNotSearchable() (reason, message string) {
	switch {
	case r.Image.Digest == "":
		return "NotIdentified", "No pod reported its digest, and its tag has no SBOM that you may see."
	case r.Image.Unproven:
	case r.Image.Checksum != "":
		return "NotIndexed", "The catalog has not read its SBOM."
	case r.Image.Reason != "":
		return r.Image.Reason, "It could not be scanned."
	}
	return "NotScanned", "It has not been scanned."
}

// SBOM describes the SBOM of a run's image, or returns nil.
func (r *Run) SBOM() *stocktake.SBOM {
	if len(r.Sources) == 0 {
		return nil
	}
	source := &r.Sources[0]
	image := source.Image
	return &stocktake.SBOM{
		Location:       output.CatalogLocation(image.Checksum, kusari.ScanFormat(image.Format)),
		Format:         image.Format,
		Checksum:       image.Checksum,
		PackageCount:   source.PackageCount,
		ResolvedDigest: image.ShownDigest(),
		ManifestDigest: cmp.Or(image.ManifestDigest, image.Digest),
		Platform:       image.Platform,
		CompletedAt:    metav1.NewTime(inSeconds(r.scannedAt())),
	}
}

// scannedAt returns when the run's image first had an SBOM, or history.Open. In a shared scan, an earlier time than the
// run's own would show that another namespace ran the image.
func (r *Run) scannedAt() history.Instant {
	first := history.Open
	for i := range r.Sources {
		first = min(first, r.Sources[i].scannedAt)
	}
	if r.shared {
		return max(first, r.From)
	}
	return first
}

func inSeconds(at history.Instant) time.Time { return at.Time().Truncate(time.Second) }

// Lister collects the images of an answer.
type Lister struct {
	*Selection
	Images []catalogapi.Image
	// Chains has an entry for each of the Images.
	Chains []Chain
	// Joined is true if any of them has several runs.
	Joined bool

	joins   bool
	indexes map[chainKey]int
}

type chainKey struct{ first, last, length int }

// maxSeparateRuns is how many runs an answer lists one by one. Beyond that, it joins those that follow each other.
const maxSeparateRuns = 2000

// NewLister returns a Lister for an answer in which a number of runs match.
func (s *Selection) NewLister(matchingRuns int) *Lister {
	return &Lister{
		Selection: s,
		Images:    []catalogapi.Image{},
		joins:     matchingRuns > maxSeparateRuns,
		indexes:   map[chainKey]int{},
	}
}

// Add lists the runs that have one match, and returns their indexes in Images. It takes the same arguments as Chains.
func (l *Lister) Add(runs []int, canJoin func(a, b int) bool) []int {
	chains := l.Selection.Chains(runs, func(a, b int) bool {
		return l.joins && l.Runs[a].Owner == l.Runs[b].Owner && canJoin(a, b)
	})
	listed := make([]int, len(chains))
	for i := range chains {
		chain := &chains[i]
		key := chainKey{first: chain.Runs[0], last: chain.last(), length: len(chain.Runs)}
		index, known := l.indexes[key]
		if !known {
			index, l.indexes[key] = len(l.Images), len(l.Images)
			l.Images, l.Chains = append(l.Images, l.Image(chain)), append(l.Chains, *chain)
			l.Joined = l.Joined || len(chain.Runs) > 1
		}
		listed[i] = index
	}
	return listed
}

// Always lets any runs be joined.
func Always(_, _ int) bool { return true }
