package inventory

import (
	"cmp"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/match"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
)

// CatalogPort is where the catalog listens on its pod's loopback.
const CatalogPort = 8090

// Query asks what runs a package. All of its parts that are set must hold.
type Query struct {
	// Package, Version and Licenses are as match.Parse takes them.
	Package, Version string
	Licenses         []string
	// Namespace is that of the workloads.
	Namespace string
	// InScope asks only about what the scans are meant to cover.
	InScope bool
}

// QueryOf reads a URL's query. A parameter that is repeated is a list.
func QueryOf(values url.Values) (q Query, err error) {
	list := func(key string) []string {
		return slices.DeleteFunc(slices.Clone(values[key]), func(value string) bool { return strings.TrimSpace(value) == "" })
	}
	q = Query{
		Package: strings.TrimSpace(strings.Join(append(list("package"), list("purl")...), ", ")), Version: strings.TrimSpace(strings.Join(list("version"), " || ")),
		Licenses: list("license"), Namespace: strings.TrimSpace(strings.Join(list("namespace"), ",")),
	}
	if q.InScope, err = strconv.ParseBool(cmp.Or(values.Get("inScope"), "false")); err != nil {
		return q, fmt.Errorf("inScope is %.50q: use true or false", values.Get("inScope"))
	}
	return q, nil
}

// Encode reverses QueryOf.
func (q Query) Encode() string {
	values := url.Values{"license": q.Licenses}
	for key, value := range map[string]string{"package": q.Package, "version": q.Version, "namespace": q.Namespace} {
		if value != "" {
			values.Set(key, value)
		}
	}
	if q.InScope {
		values.Set("inScope", "true")
	}
	return values.Encode()
}

// Found is the answer of /api/v1/find.
type Found struct {
	Verdict
	Matches []Match `json:"matches"`
	// Images are distinct, each with the workloads that any scan sees using it.
	Images []Image `json:"images"`
	Gaps
}

// Match is a package, and the images that hold it.
type Match struct {
	sbom.Package
	Match match.Kind `json:"match"`
	// Uncertain is set for a possible match.
	Uncertain bool `json:"uncertain,omitempty"`
	// Images are indexes of Found.Images.
	Images []int `json:"images"`
}

// Row is one package in one container of one workload.
type Row struct {
	Package   string     `json:"package"`
	Version   string     `json:"version"`
	Match     match.Kind `json:"match"`
	Uncertain bool       `json:"uncertain,omitempty"`
	PURL      string     `json:"purl,omitempty"`
	Path      string     `json:"path,omitempty"`
	Licenses  []string   `json:"licenses,omitempty"`
	Image     string     `json:"image"`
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
func (f *Found) Rows() iter.Seq[Row] {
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
	if more := image.Unlisted(); more > 0 {
		common.Workload = fmt.Sprintf("(%d more)", more)
		rows = append(rows, common)
	}
	return rows
}

// Contents is the answer of /api/v1/images/{namespace}/{name}.
type Contents struct {
	Image      Image             `json:"image"`
	Packages   []sbom.Package    `json:"packages"`
	Unreadable []sbom.Unreadable `json:"unreadableFiles,omitempty"`
}

// Difference is the answer of /api/v1/diff.
type Difference struct {
	From    Image         `json:"from"`
	To      Image         `json:"to"`
	Changes []sbom.Change `json:"changes"`
}

// Refusal is the body of any answer but 200.
type Refusal struct {
	Error string `json:"error"`
}
