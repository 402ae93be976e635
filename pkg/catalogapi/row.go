package catalogapi

import (
	"fmt"
	"iter"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Row is one package in one container of one workload.
type Row struct {
	Package   string    `json:"package"`
	Version   string    `json:"version"`
	Match     MatchKind `json:"match"`
	Uncertain bool      `json:"uncertain,omitempty"`
	PURL      string    `json:"purl,omitempty"`
	Path      string    `json:"path,omitempty"`
	Licenses  []string  `json:"licenses,omitempty"`
	Image     string    `json:"image"`
	// OtherRefs are the digest's other names. The workload uses one of them, or Image.
	OtherRefs []string `json:"otherRefs,omitempty"`
	Digest    string   `json:"digest,omitempty"`
	ImageScan string   `json:"imageScan"`
	Namespace string   `json:"namespace"`
	// Workload is Kind/name, or says how many more there are whose names have yet to be written.
	Workload  string `json:"workload"`
	Container string `json:"container,omitempty"`
	// Running and ScannedByTag are as in Workload.
	Running      *bool        `json:"running,omitempty"`
	ScannedByTag *metav1.Time `json:"scannedByTag,omitempty"`
}

// Refs lists the image's first few names.
func (r Row) Refs() string {
	const others = 2
	refs := append([]string{r.Image}, r.OtherRefs[:min(len(r.OtherRefs), others)]...)
	if more := len(r.OtherRefs) - others; more > 0 {
		refs = append(refs, fmt.Sprint(more, " more"))
	}
	return strings.Join(refs, " or ")
}

// IsRunning is yes, no or unknown.
func (r Row) IsRunning() string {
	switch {
	case r.Running == nil:
		return "unknown"
	case *r.Running:
		return "yes"
	}
	return "no"
}

// Rows lists each container of each workload of each image of each match.
func (f *FindResult) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, m := range f.Matches {
			for _, i := range m.Images {
				for _, row := range rowsOf(m, f.Images[i]) {
					if !yield(row) {
						return
					}
				}
			}
		}
	}
}

func rowsOf(m Match, image Image) (rows []Row) {
	common := Row{
		Package: m.Name, Version: m.Version, Match: m.Match, Uncertain: m.Uncertain, PURL: m.PURL, Path: m.Path, Licenses: m.Licenses,
		Image: image.Name(), OtherRefs: image.Refs[min(1, len(image.Refs)):], Digest: image.Digest, ImageScan: image.ID,
	}
	for _, workload := range image.Workloads {
		row := common
		row.Namespace, row.Workload, row.Running, row.ScannedByTag = workload.Namespace, workload.String(), workload.Running, workload.ScannedByTag
		if len(workload.Containers) == 0 {
			rows = append(rows, row)
		}
		for _, row.Container = range workload.Containers {
			rows = append(rows, row)
		}
	}
	if more := image.UnlistedWorkloads(); more > 0 {
		common.Workload = fmt.Sprintf("(%d more)", more)
		rows = append(rows, common)
	}
	return rows
}
