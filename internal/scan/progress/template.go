package progress

import (
	"iter"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// TemplateIndex maps a ref in a pod template to the ImageScans of the images that last ran under that ref.
// An idle workload has no pod to report a digest, so these ImageScans are the best guess at what it will run.
type TemplateIndex map[imageref.Ref][]*stocktake.ImageScan

// NewTemplateIndex returns an index in which the given refs can be looked up.
func NewTemplateIndex(refs []string, imageScans iter.Seq[*stocktake.ImageScan]) TemplateIndex {
	// Parsing a ref is slow, so the ImageScans are filtered by base name first.
	baseNames := map[string]bool{}
	for _, ref := range refs {
		baseNames[baseName(ref)] = true
	}
	mayMatch := func(ref string) bool { return baseNames[baseName(ref)] }

	index := TemplateIndex{}
	for imageScan := range imageScans {
		if slices.ContainsFunc(imageScan.Spec.Refs, mayMatch) {
			index.add(imageScan)
		}
	}
	return index
}

// baseName returns the last element of a ref's repository, such as "app" for "reg.example/team/app:1".
func baseName(ref string) string {
	name := path.Base(ref)
	if i := strings.IndexAny(name, ":@"); i >= 0 {
		return name[:i]
	}
	return name
}

func (t TemplateIndex) add(imageScan *stocktake.ImageScan) {
	for _, text := range imageScan.Spec.Refs {
		ref, err := imageref.Parse(text)
		if err != nil {
			continue
		}

		// The tag is indexed without the digest, because a webhook may have added the digest to the pod.
		keys := []imageref.Ref{
			{Repository: ref.Repository, Tag: ref.Tag},
			{Digest: ref.Digest},
			{Digest: imageScan.Spec.Digest},
		}
		for _, key := range keys {
			usable := key.Tag != "" || key.Digest != ""
			if usable && !slices.Contains(t[key], imageScan) {
				t[key] = append(t[key], imageScan)
			}
		}
	}
}

// Lookup returns a ref's ImageScans that are in scope. It adds the ones that left the scope last, unless the
// tag has been resolved again since. byTag is true if the ref pins no digest, so its tag may have moved.
func (t TemplateIndex) Lookup(ref string) (imageScans []*stocktake.ImageScan, byTag bool) {
	key, _ := imageref.Parse(ref) // An invalid ref gives a key that matches nothing.
	if key.Digest != "" {
		key = imageref.Ref{Digest: key.Digest}
	}

	var lastLeftAt time.Time
	for _, imageScan := range t[key] {
		leftAt := imageScan.Spec.OutOfScopeSince
		if leftAt == nil {
			imageScans = append(imageScans, imageScan)
		} else if leftAt.After(lastLeftAt) {
			lastLeftAt = leftAt.Time
		}
	}

	inScopeCount := len(imageScans)
	for _, imageScan := range t[key] {
		leftAt := imageScan.Spec.OutOfScopeSince
		leftLast := leftAt != nil && leftAt.Time.Equal(lastLeftAt)
		if leftLast && !isSuperseded(imageScan, imageScans[:inScopeCount]) {
			imageScans = append(imageScans, imageScan)
		}
	}
	return imageScans, key.Digest == ""
}

// isSuperseded reports whether an in-scope image resolved a tag more recently than an image that has left.
func isSuperseded(left *stocktake.ImageScan, inScope []*stocktake.ImageScan) bool {
	return slices.ContainsFunc(inScope, func(current *stocktake.ImageScan) bool {
		if current.Spec.Digest != "" {
			return left.Spec.InScopeSince.Before(&current.Spec.InScopeSince)
		}
		// An image without a digest had its tag resolved when it was scanned.
		sbom := current.Status.SBOM
		return sbom != nil && left.Spec.OutOfScopeSince.Before(&sbom.CompletedAt)
	})
}
