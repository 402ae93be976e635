package catalogapi

import (
	"fmt"
	"iter"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FindingRow is one finding in one workload. It shares memory with its FindingsResult.
type FindingRow struct {
	// Advisory is never nil.
	Advisory *Advisory `json:"advisory"`
	// Package is the name of the package.
	Package string `json:"package"`
	// Version is the installed version.
	Version string `json:"version"`
	// PURL is the package URL.
	PURL string `json:"purl,omitempty"`
	// Path is the file in the image in which the scanner found the package.
	Path string `json:"path,omitempty"`
	// Fix says which versions fix the finding.
	Fix Fix `json:"fix"`
	// Uncertain is as in Finding.
	Uncertain bool `json:"uncertain,omitempty"`
	// FirstSeen is as in Occurrence.
	FirstSeen metav1.Time `json:"firstSeen,omitzero"`
	// Exception is set if an exception covers the finding in this workload.
	Exception *Exception `json:"exception,omitempty"`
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
	// Workload is as in Row.
	Workload string `json:"workload"`
	// Containers lists the workload's containers that use the image.
	Containers []string `json:"containers,omitempty"`
	// Owner is who is responsible for the workload, if that is known.
	Owner string `json:"owner,omitempty"`
	// Running is as in Row.
	Running *bool `json:"running,omitempty"`
	// ScannedByTag is as in Row.
	ScannedByTag *metav1.Time `json:"scannedByTag,omitempty"`
	// Period, EarlierImages and NamespaceDeleted are set in an answer about the past. See Workload.
	Period           *Period `json:"period,omitempty"`
	EarlierImages    int     `json:"earlierImages,omitempty"`
	NamespaceDeleted bool    `json:"namespaceDeleted,omitempty"`
}

// RefsText is like Row.RefsText.
func (r FindingRow) RefsText() string { return Row{Image: r.Image, OtherRefs: r.OtherRefs}.RefsText() }

// RunningText is like Row.RunningText.
func (r FindingRow) RunningText() string { return Row{Running: r.Running}.RunningText() }

// Rows yields a FindingRow for every combination of finding, image and workload, in the order of the findings. It
// leaves out those that an exception covers, unless ListsExcepted is true.
func (f *FindingsResult) Rows() iter.Seq[FindingRow] {
	return func(yield func(FindingRow) bool) {
		for i := range f.Findings {
			finding := &f.Findings[i]
			for j := range finding.In {
				if !f.yieldRows(finding, &finding.In[j], yield) {
					return
				}
			}
		}
	}
}

// yieldRows yields the rows of a finding in one image. It returns false as soon as yield does.
func (f *FindingsResult) yieldRows(finding *Finding, in *Occurrence, yield func(FindingRow) bool) bool {
	offer := func(row FindingRow) bool {
		if i, excepted := in.ExceptedIn[row.Namespace]; excepted {
			row.Exception = &f.Exceptions[i]
		}
		return (row.Exception != nil && !f.ListsExcepted) || yield(row)
	}

	image := &f.Images[in.Image]
	base := FindingRow{
		Advisory:  &f.Advisories[finding.Advisory],
		Package:   finding.Package.Name,
		Version:   finding.Package.Version,
		PURL:      finding.Package.PURL,
		Path:      finding.Package.Path,
		Fix:       finding.Fix,
		Uncertain: finding.Uncertain,
		FirstSeen: metav1.NewTime(in.FirstSeen),
		Image:     image.Name(),
		OtherRefs: image.Refs[min(1, len(image.Refs)):],
		Digest:    image.Digest,
		ImageScan: image.ID,
	}
	for _, workload := range image.Workloads {
		row := base
		row.Namespace, row.Workload, row.Containers = workload.Namespace, workload.String(), workload.Containers
		row.Owner, row.Running, row.ScannedByTag = workload.Owner, workload.Running, workload.ScannedByTag
		row.Period, row.EarlierImages = workload.Period, workload.EarlierImages
		row.NamespaceDeleted = workload.NamespaceDeleted
		if !offer(row) {
			return false
		}
	}

	if unlisted := image.UnlistedWorkloads(); unlisted > 0 {
		base.Workload = fmt.Sprintf("(%d more)", unlisted)
	} else if len(image.Workloads) > 0 {
		return true
	}
	return offer(base)
}
