// Package summary counts findings and licences by image, workload and namespace, for the web page. Package query
// chooses the images, now or in the past, and so decides what a caller may see. This package does no I/O.
//
// An Inventory first gets each Use of an image by a workload (this file). It is then told which uses have each finding
// (findings.go) or each licence (licenses.go).
package summary

import (
	"slices"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Inventory holds the distinct images, workloads and namespaces of one question.
type Inventory struct {
	Images     []*Image
	Workloads  []*Workload
	Namespaces map[string]*Namespace
	// Counts is for all images together.
	Counts Counts

	uses      []use
	images    map[catalogapi.ContentKey]*Image
	workloads map[WorkloadKey]*Workload
}

// Use identifies one call of Inventory.Add.
type Use int32

// use has no workload if the image does not list it.
type use struct {
	image    *Image
	workload *Workload
}

// Image is one digest for one platform, whichever scans have it.
type Image struct {
	// Image has no Workloads.
	catalogapi.Image
	Counts Counts
	// Gap says why Counts is Incomplete.
	Gap string
	// RunBy lists the workloads.
	RunBy []*Workload
	// Ran spans all of its periods. It is zero unless the question is about the past.
	Ran Span
}

// WorkloadKey identifies a workload. Namespaces that had the same name and have been deleted are not told apart.
type WorkloadKey struct {
	Namespace, Kind, Name string
	NamespaceDeleted      bool
}

// KeyOf returns a workload's key.
func KeyOf(w *catalogapi.Workload) WorkloadKey {
	return WorkloadKey{Namespace: w.Namespace, Kind: w.Kind, Name: w.Name, NamespaceDeleted: w.NamespaceDeleted}
}

// String returns Kind/name.
func (k WorkloadKey) String() string { return k.Kind + "/" + k.Name }

// Workload is a Kubernetes object with the images that it uses.
type Workload struct {
	WorkloadKey
	// Owners has several only in the past.
	Owners []string
	Counts Counts
	// Images lists the distinct images.
	Images []*Image
	// Containers has an entry for each use.
	Containers []Containers
	// Unscanned lists the refs in its template that no scan has an image for.
	Unscanned []string
	// Ran is as in Image.
	Ran Span

	namespace *Namespace
	// index is its place in Inventory.Workloads.
	index int
}

// Containers is those of a workload that use one image.
type Containers struct {
	*catalogapi.Workload
	Image *Image
}

// Namespace holds what runs in the namespaces that have had a name.
type Namespace struct {
	Counts    Counts
	Workloads int
	Images    map[*Image]struct{}
}

// Span is a time that has no To while it lasts.
type Span struct{ From, To time.Time }

// Include widens the span to a period, which may be nil.
func (s *Span) Include(period *catalogapi.Period) {
	switch {
	case period == nil:
	case s.From.IsZero():
		*s = Span{From: period.From, To: period.To}
	default:
		if period.From.Before(s.From) {
			s.From = period.From
		}
		if !s.To.IsZero() && (period.To.IsZero() || period.To.After(s.To)) {
			s.To = period.To
		}
	}
}

// NewInventory returns an empty Inventory.
func NewInventory() *Inventory {
	return &Inventory{
		Namespaces: map[string]*Namespace{},
		images:     map[catalogapi.ContentKey]*Image{},
		workloads:  map[WorkloadKey]*Workload{},
	}
}

// Add adds a use of an image. workload is nil for the workloads that the image does not list. Uses count up from zero.
func (inv *Inventory) Add(image *catalogapi.Image, workload *catalogapi.Workload) Use {
	added := use{image: inv.image(image)}
	if workload != nil {
		w := inv.workload(workload)
		added.workload, w.Containers = w, append(w.Containers, Containers{Workload: workload, Image: added.image})
		w.Ran.Include(workload.Period)
		added.image.Ran.Include(workload.Period)
		// The uses of one image, or else those of one workload, follow each other.
		if last := len(added.image.RunBy) - 1; last < 0 || added.image.RunBy[last] != w {
			added.image.RunBy, w.Images = append(added.image.RunBy, w), append(w.Images, added.image)
		}
		w.namespace.Images[added.image] = struct{}{}
	}
	inv.uses = append(inv.uses, added)

	number := Use(len(inv.uses) - 1)
	if image.Reason != "" {
		inv.AddGap(number, image.Reason+": "+image.Message)
	}
	return number
}

func (inv *Inventory) image(image *catalogapi.Image) *Image {
	known := inv.images[image.ContentKey()]
	if known == nil {
		known = &Image{Image: *image}
		known.Workloads, known.Refs = nil, slices.Clip(image.Refs)
		inv.images[image.ContentKey()], inv.Images = known, append(inv.Images, known)
	}
	for _, ref := range image.Refs {
		if !slices.Contains(known.Refs, ref) {
			known.Refs = append(known.Refs, ref)
		}
	}
	if known.SBOM == nil && image.SBOM != nil {
		known.SBOM, known.Reason, known.Message = image.SBOM, image.Reason, image.Message
	}
	known.InScope = known.InScope || image.InScope
	return known
}

func (inv *Inventory) workload(w *catalogapi.Workload) *Workload {
	key := KeyOf(w)
	known := inv.workloads[key]
	if known == nil {
		if inv.Namespaces[w.Namespace] == nil {
			inv.Namespaces[w.Namespace] = &Namespace{Images: map[*Image]struct{}{}}
		}
		known = &Workload{WorkloadKey: key, namespace: inv.Namespaces[w.Namespace], index: len(inv.Workloads)}
		known.namespace.Workloads++
		inv.workloads[key], inv.Workloads = known, append(inv.Workloads, known)
	}
	if w.Owner != "" && !slices.Contains(known.Owners, w.Owner) {
		known.Owners = append(known.Owners, w.Owner)
	}
	return known
}

// AddUnscanned adds a workload whose image no scan has. ref is empty if it is not known.
func (inv *Inventory) AddUnscanned(workload *catalogapi.Workload, ref string) {
	w := inv.workload(workload)
	w.Unscanned = append(w.Unscanned, ref)
	w.Counts.Incomplete, w.namespace.Counts.Incomplete, inv.Counts.Incomplete = true, true, true
}

// AddGap records that something could hide a finding in a use's image.
func (inv *Inventory) AddGap(in Use, message string) {
	u := inv.uses[in]
	if u.image.Gap == "" {
		u.image.Gap = message
	}
	u.image.Counts.Incomplete, inv.Counts.Incomplete = true, true
	if u.workload != nil {
		u.workload.Counts.Incomplete, u.workload.namespace.Counts.Incomplete = true, true
	}
}

// AddGapWhere is AddGap for the uses whose workload passes a test. That is nil if the image does not list it.
func (inv *Inventory) AddGapWhere(message string, test func(*Workload) bool) {
	for i, u := range inv.uses {
		if test(u.workload) {
			inv.AddGap(Use(i), message)
		}
	}
}

// Size returns the number of uses.
func (inv *Inventory) Size() int { return len(inv.uses) }

// Affected returns the number of images that have an open finding.
func (inv *Inventory) Affected() (count int) {
	for _, image := range inv.Images {
		if image.Counts.last > 0 {
			count++
		}
	}
	return count
}
