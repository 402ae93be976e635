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

// TemplateIndex finds the ImageScans that best stand for a ref in a pod template.
type TemplateIndex map[imageref.Ref][]*stocktake.ImageScan

// NewTemplateIndex returns one that can answer for the refs.
func NewTemplateIndex(refs []string, records iter.Seq[*stocktake.ImageScan]) TemplateIndex {
	l, wanted := TemplateIndex{}, map[string]bool{}
	for _, ref := range refs {
		wanted[baseName(ref)] = true
	}
	for record := range records {
		if slices.ContainsFunc(record.Spec.Refs, func(ref string) bool { return wanted[baseName(ref)] }) { // parsing is slow
			l.add(record)
		}
	}
	return l
}

func baseName(ref string) string {
	name := path.Base(ref)
	return name[:strings.IndexAny(name+":", ":@")]
}

func (l TemplateIndex) add(record *stocktake.ImageScan) {
	for _, text := range record.Spec.Refs {
		ref, err := imageref.Parse(text)
		if err != nil {
			continue
		}
		// A webhook may have added a digest to the template's tag.
		for _, key := range []imageref.Ref{{Repository: ref.Repository, Tag: ref.Tag}, {Digest: ref.Digest}, {Digest: record.Spec.Digest}} {
			if key.Tag+key.Digest != "" && !slices.Contains(l[key], record) {
				l[key] = append(l[key], record)
			}
		}
	}
}

// Lookup returns those that are in scope, and those that last left it unless the tag has been resolved
// since. byTag is set if the ref may have moved.
func (l TemplateIndex) Lookup(text string) (records []*stocktake.ImageScan, byTag bool) {
	key, _ := imageref.Parse(text)
	if key.Digest != "" {
		key = imageref.Ref{Digest: key.Digest}
	}
	var lastLeft time.Time
	for _, record := range l[key] {
		if left := record.Spec.OutOfScopeSince; left == nil {
			records = append(records, record)
		} else if left.After(lastLeft) {
			lastLeft = left.Time
		}
	}
	inScope := slices.Clone(records)
	for _, record := range l[key] {
		left := record.Spec.OutOfScopeSince
		if left != nil && left.Time.Equal(lastLeft) && !slices.ContainsFunc(inScope, func(other *stocktake.ImageScan) bool { return supersedes(other, record) }) {
			records = append(records, record)
		}
	}
	return records, key.Digest == ""
}

// supersedes reports whether an image in scope is a later word on a tag than one that has left.
func supersedes(current, left *stocktake.ImageScan) bool {
	if current.Spec.Digest == "" {
		return current.Status.SBOM != nil && left.Spec.OutOfScopeSince.Before(&current.Status.SBOM.CompletedAt)
	}
	return left.Spec.InScopeSince.Before(&current.Spec.InScopeSince)
}
