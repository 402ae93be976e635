package query

import "time"

// firstSeenLimit is the part of an SBOM's past that a caller may see. When a finding was first seen shows that the
// image ran then, possibly in another tenant's namespace. The zero value shows nothing.
type firstSeenLimit struct {
	visible bool
	since   time.Time
}

func (v *View) firstSeenLimitOf(source *visibleImage) firstSeenLimit {
	switch {
	case v.permissions.AllScans || v.permissions.AllPods:
		return firstSeenLimit{visible: true}
	case source.scan.shared:
		return firstSeenLimit{}
	}
	// Scans whose SBOMs are identical share one report, so its times can be from before this scan had the image.
	since := latest(&source.scan.CreationTimestamp, &source.imageScan.CreationTimestamp)
	// The ImageScan of a tag may have stood for another image until its latest SBOM.
	if stored := source.imageScan.Status.SBOM; stored != nil && source.imageScan.Spec.Digest == "" {
		since = latest(since, &stored.CompletedAt)
	}
	return firstSeenLimit{visible: true, since: since.UTC()}
}

func (h *firstSeenLimit) include(other firstSeenLimit) {
	if other.visible && (!h.visible || other.since.Before(h.since)) {
		*h = other
	}
}

func (h *firstSeenLimit) reveal(at time.Time) time.Time {
	switch {
	case !h.visible:
		return time.Time{}
	case at.Before(h.since):
		return h.since
	}
	return at
}
