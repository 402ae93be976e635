package progress

import (
	"cmp"
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// JobKind is what a Job does.
type JobKind int

// The kinds of Job. Only a ScanJob pulls the image.
const (
	NoJob JobKind = iota
	ScanJob
	// CheckJob confirms that an SBOM is still stored, and that a tag still points to its digest.
	CheckJob
	// CopyJob gives a stored SBOM to the catalog.
	CopyJob
)

// NextJob is the Job that an image needs.
type NextJob struct {
	Kind      JobKind
	NotBefore time.Time
	// Previous is the SBOM to check, to copy, or to keep if a scan finds no change. Only a ScanJob may have none.
	Previous *stocktake.SBOM
}

// Selector chooses the next Job for each image of one scan.
type Selector struct {
	run     Run
	owner   output.Owner
	canCopy bool
	// byDigest, byRef and byName index the SBOMs that an image may take from another ImageScan, after a check.
	byDigest map[digestPlatform]*stocktake.SBOM
	byRef    map[refPlatform]*stocktake.SBOM
	byName   map[refPlatform]*stocktake.SBOM
}

type refPlatform struct{ ref, platform string }

// NewSelector returns the Selector for a run. It chooses no CopyJob unless catalogReady is true.
func NewSelector(run Run, owner output.Owner, imageScans ImageScans, catalogReady bool) Selector {
	s := Selector{
		run:      run,
		owner:    owner,
		canCopy:  catalogReady && !run.builtIn(),
		byDigest: map[digestPlatform]*stocktake.SBOM{},
		byRef:    map[refPlatform]*stocktake.SBOM{},
		byName:   map[refPlatform]*stocktake.SBOM{},
	}
	for _, imageScan := range imageScans {
		if run.canCheck(imageScan.Status.SBOM) {
			s.index(&imageScan.Spec, imageScan.Status.SBOM)
		}
	}
	return s
}

func (s Selector) index(spec *stocktake.ImageScanSpec, sbom *stocktake.SBOM) {
	for _, platform := range slices.Compact([]string{spec.Platform, sbom.Platform}) {
		key := digestPlatform{digest: sbom.ResolvedDigest, platform: platform}
		s.byDigest[key] = newer(s.byDigest[key], sbom)
		for _, ref := range slices.Concat(spec.Refs, sbom.Refs) {
			key := refPlatform{ref: ref, platform: platform}
			s.byRef[key] = newer(s.byRef[key], sbom)
			key.ref = baseName(ref)
			s.byName[key] = newer(s.byName[key], sbom)
		}
	}
}

// newer returns the SBOM that was made last. Either may be nil.
func newer(a, b *stocktake.SBOM) *stocktake.SBOM {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	if cmp.Or(a.CompletedAt.Compare(b.CompletedAt.Time), cmp.Compare(a.Location, b.Location)) < 0 {
		return b
	}
	return a
}

// NextJob returns the Job that an image needs next in the run.
func (s Selector) NextJob(image *statemsg.Image, status stocktake.ImageScanStatus) NextJob {
	notBefore, due := Due(s.run, image, status)
	// A copy needs no registry, so it does not wait for a failed image's retry. A pending image's Job makes the copy.
	if s.needsCopy(status) && (!due || StateOf(s.run, image, status) == Failed) {
		return NextJob{Kind: CopyJob, Previous: status.SBOM}
	}
	if !due {
		return NextJob{}
	}
	if sbom := s.inOutput(s.sbomToCheck(image, status)); sbom != nil {
		return NextJob{Kind: CheckJob, NotBefore: notBefore, Previous: sbom}
	}
	return NextJob{Kind: ScanJob, NotBefore: notBefore, Previous: s.inOutput(status.SBOM)}
}

func (s Selector) needsCopy(status stocktake.ImageScanStatus) bool {
	return status.CopyRequested && s.canCopy && status.Run <= s.run.Number && s.inOutput(status.SBOM) != nil
}

// sbomToCheck returns the SBOM that is most likely to describe the image, or nil. It may be another ImageScan's:
// when a Deployment is scaled to zero, its tag probably still points to the digest that its pods ran.
func (s Selector) sbomToCheck(image *statemsg.Image, status stocktake.ImageScanStatus) *stocktake.SBOM {
	if status.Reason == stocktake.ReasonSBOMLost {
		return nil
	}
	if status.TagMovedTo == "" && s.run.canCheck(status.SBOM) {
		return status.SBOM
	}
	if digest := cmp.Or(image.Digest, status.TagMovedTo); digest != "" {
		return s.byDigest[digestPlatform{digest: digest, platform: image.Platform}]
	}
	return s.guessByRef(image)
}

// guessByRef prefers an SBOM of the same ref to one of the same base name. The latter covers a ref that a webhook
// rewrote in the pod, or that has left a digest which still runs under another tag. A wrong guess costs only a
// lookup, which gives the tag's digest.
func (s Selector) guessByRef(image *statemsg.Image) *stocktake.SBOM {
	var sameRef, sameName *stocktake.SBOM
	for _, ref := range image.Refs {
		sameRef = newer(sameRef, s.byRef[refPlatform{ref: ref, platform: image.Platform}])
		sameName = newer(sameName, s.byName[refPlatform{ref: baseName(ref), platform: image.Platform}])
	}
	return cmp.Or(sameRef, sameName)
}

// inOutput returns an SBOM if it is in the scan's current output and format, and otherwise nil.
func (s Selector) inOutput(sbom *stocktake.SBOM) *stocktake.SBOM {
	if sbom == nil || !s.run.Output.Holds(s.owner, s.run.Format, sbom) {
		return nil
	}
	return sbom
}
