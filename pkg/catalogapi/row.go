package catalogapi

import (
	"fmt"
	"iter"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxOtherRefs limits the references that Row.RefsText shows after the first.
const maxOtherRefs = 2

// Row is one matching package in one container of one workload.
type Row struct {
	// Package is the name of the package.
	Package string `json:"package"`
	// Version is the version of the package.
	Version string `json:"version"`
	// Match says how the package matches the query.
	Match MatchKind `json:"match"`
	// Uncertain is true if Match is MatchPossible.
	Uncertain bool `json:"uncertain,omitempty"`
	// PURL is the package URL.
	PURL string `json:"purl,omitempty"`
	// Path is the file in the image in which the scanner found the package.
	Path string `json:"path,omitempty"`
	// Licenses lists the package's licences.
	Licenses []string `json:"licenses,omitempty"`
	// Image is the image's first reference.
	Image string `json:"image"`
	// OtherRefs lists the other references to the same image. The workload uses either Image or one of these.
	OtherRefs []string `json:"otherRefs,omitempty"`
	// Digest is the image's digest.
	Digest string `json:"digest,omitempty"`
	// ImageScan is an ImageScan of the image, as namespace/name.
	ImageScan string `json:"imageScan"`
	// Namespace is the namespace of the workload.
	Namespace string `json:"namespace"`
	// Workload is Kind/name. If the image has unlisted workloads, one extra row has their number, as in "(3 more)".
	Workload string `json:"workload"`
	// Container is the name of the container, or volume/NAME for an image volume.
	Container string `json:"container,omitempty"`
	// Owner is who is responsible for the workload, if that is known.
	Owner string `json:"owner,omitempty"`
	// Running says whether a pod of the workload runs the image. It is nil if the scan does not read pods.
	Running *bool `json:"running,omitempty"`
	// ScannedByTag is set if only a tag links the workload to the image. See Workload.ScannedByTag.
	ScannedByTag *metav1.Time `json:"scannedByTag,omitempty"`
	// Period, EarlierImages and NamespaceDeleted are set in an answer about the past. See Workload.
	Period           *Period `json:"period,omitempty"`
	EarlierImages    int     `json:"earlierImages,omitempty"`
	NamespaceDeleted bool    `json:"namespaceDeleted,omitempty"`
}

// RefsText returns the image's first few references for display, as in "app:1 or app:latest".
func (r Row) RefsText() string {
	refs := append([]string{r.Image}, r.OtherRefs[:min(len(r.OtherRefs), maxOtherRefs)]...)
	if more := len(r.OtherRefs) - maxOtherRefs; more > 0 {
		refs = append(refs, fmt.Sprint(more, " more"))
	}
	return strings.Join(refs, " or ")
}

// RunningText returns Running as "yes", "no" or "unknown".
func (r Row) RunningText() string {
	switch {
	case r.Running == nil:
		return "unknown"
	case *r.Running:
		return "yes"
	}
	return "no"
}

// Rows yields a Row for every combination of match, image, workload and container.
func (f *FindResult) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for i := range f.Matches {
			if !f.yieldRows(&f.Matches[i], yield) {
				return
			}
		}
	}
}

// yieldRows yields the rows of one match. It returns false as soon as yield does.
func (f *FindResult) yieldRows(match *Match, yield func(Row) bool) bool {
	for _, imageIndex := range match.Images {
		for _, row := range rowsOf(match, &f.Images[imageIndex]) {
			if !yield(row) {
				return false
			}
		}
	}
	return true
}

func rowsOf(match *Match, image *Image) []Row {
	base := Row{
		Package:   match.Name,
		Version:   match.Version,
		Match:     match.Match,
		Uncertain: match.Uncertain,
		PURL:      match.PURL,
		Path:      match.Path,
		Licenses:  match.Licenses,
		Image:     image.Name(),
		OtherRefs: image.Refs[min(1, len(image.Refs)):],
		Digest:    image.Digest,
		ImageScan: image.ID,
	}

	var rows []Row
	for _, workload := range image.Workloads {
		row := base
		row.Namespace = workload.Namespace
		row.Workload = workload.String()
		row.Owner = workload.Owner
		row.Running = workload.Running
		row.ScannedByTag = workload.ScannedByTag
		row.Period, row.EarlierImages = workload.Period, workload.EarlierImages
		row.NamespaceDeleted = workload.NamespaceDeleted

		if len(workload.Containers) == 0 {
			rows = append(rows, row)
		}
		for _, container := range workload.Containers {
			row.Container = container
			rows = append(rows, row)
		}
	}

	if unlisted := image.UnlistedWorkloads(); unlisted > 0 {
		base.Workload = fmt.Sprintf("(%d more)", unlisted)
		rows = append(rows, base)
	}
	return rows
}
