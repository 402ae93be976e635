package progress

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/imageref"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Latest finds the ImageScans that best stand for a ref in a pod template: those in scope, or else
// the one that left the scope last.
type Latest map[imageref.Ref][]*stocktake.ImageScan

// NewLatest returns one that can answer for the refs.
func NewLatest(refs []string, records iter.Seq[*stocktake.ImageScan]) Latest {
	l, wanted := Latest{}, map[string]bool{}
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

func (l Latest) add(record *stocktake.ImageScan) {
	for _, text := range record.Spec.Refs {
		ref, err := imageref.Parse(text)
		if err != nil {
			continue
		}
		// A webhook may have added a digest to the template's tag.
		if ref.Tag != "" {
			l.offer(imageref.Ref{Repository: ref.Repository, Tag: ref.Tag}, record)
		}
		for _, digest := range []string{ref.Digest, record.Spec.Digest} {
			if digest != "" {
				l.offer(imageref.Ref{Digest: digest}, record)
			}
		}
	}
}

func (l Latest) offer(key imageref.Ref, record *stocktake.ImageScan) {
	switch known, left := l[key], record.Spec.OutOfScopeSince; {
	case slices.Contains(known, record):
	case len(known) == 0, left.Equal(known[0].Spec.OutOfScopeSince):
		l[key] = append(known, record)
	case left == nil, known[0].Spec.OutOfScopeSince.Before(left):
		l[key] = []*stocktake.ImageScan{record}
	}
}

// Of returns none for a ref that no ImageScan has. byTag is set if the ref may since have moved.
func (l Latest) Of(text string) (records []*stocktake.ImageScan, byTag bool) {
	ref, _ := imageref.Parse(text)
	if ref.Digest != "" {
		return l[imageref.Ref{Digest: ref.Digest}], false
	}
	return l[ref], true
}
