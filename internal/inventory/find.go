package inventory

import (
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// CatalogPort is where the catalog listens on its pod's loopback.
const CatalogPort = 8090

// Query asks what runs a package. All of its parts that are set must hold.
type Query struct {
	// Package is a name, which may hold *, or a package URL.
	Package, Version, License string
	// Namespace is that of the workloads.
	Namespace string
}

// QueryOf reads a URL's query.
func QueryOf(values url.Values) Query {
	get := func(key string) string { return strings.TrimSpace(values.Get(key)) }
	return Query{Package: get("package"), Version: get("version"), License: get("license"), Namespace: get("namespace")}
}

// Encode reverses QueryOf.
func (q Query) Encode() string {
	values := url.Values{}
	for key, value := range map[string]string{"package": q.Package, "version": q.Version, "license": q.License, "namespace": q.Namespace} {
		if value != "" {
			values.Set(key, value)
		}
	}
	return values.Encode()
}

// Found is the answer of /api/v1/find.
type Found struct {
	Matches []Match `json:"matches"`
	// Images are distinct, each with the workloads that any scan sees using it.
	Images []Image `json:"images"`
	// Similar names packages that start like one that was not found.
	Similar []string `json:"similar,omitempty"`
	// Near has sentences on packages that run and do not match, but may be what was meant.
	Near []string `json:"near,omitempty"`
	Gaps
}

// Match is a package, and the images that hold it.
type Match struct {
	sbom.Package
	// Uncertain is set when its version cannot be compared with the range.
	Uncertain bool `json:"uncertain,omitempty"`
	// Images are indexes of Found.Images.
	Images []int `json:"images"`
}

// Row is one workload that runs one package.
type Row struct {
	Package   string   `json:"package"`
	Version   string   `json:"version"`
	Uncertain bool     `json:"uncertain,omitempty"`
	PURL      string   `json:"purl,omitempty"`
	Licenses  []string `json:"licenses,omitempty"`
	Image     string   `json:"image"`
	// OtherRefs are the digest's other names. The workload uses one of them, or Image.
	OtherRefs []string `json:"otherRefs,omitempty"`
	Digest    string   `json:"digest,omitempty"`
	ImageScan string   `json:"imageScan"`
	Namespace string   `json:"namespace"`
	// Workload is Kind/name, or says how many more there are than a record holds.
	Workload string `json:"workload"`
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

// Rows lists each workload of each image of each match.
func (f *Found) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for _, match := range f.Matches {
			for _, i := range match.Images {
				image := f.Images[i]
				row := Row{
					Package: match.Name, Version: match.Version, Uncertain: match.Uncertain, PURL: match.PURL, Licenses: match.Licenses,
					Image: image.Name(), OtherRefs: image.Refs[min(1, len(image.Refs)):], Digest: image.Digest, ImageScan: image.ID,
				}
				for _, workload := range image.Workloads {
					if row.Namespace, row.Workload = workload.Namespace, WorkloadName(workload); !yield(row) {
						return
					}
				}
				if more := int(image.WorkloadCount) - len(image.Workloads); more > 0 {
					if row.Namespace, row.Workload = "", fmt.Sprintf("(%d more)", more); !yield(row) {
						return
					}
				}
			}
		}
	}
}

// WorkloadName is Kind/name.
func WorkloadName(w stocktake.Workload) string { return w.Kind + "/" + w.Name }

// WriteCSV writes the rows so that a spreadsheet takes no cell for a formula.
func (f *Found) WriteCSV(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write([]string{"package", "version", "uncertain", "purl", "licenses", "image", "digest", "namespace", "workload"}) // Error reports it
	for row := range f.Rows() {
		cells := []string{row.Package, row.Version, strconv.FormatBool(row.Uncertain), row.PURL, strings.Join(row.Licenses, "; "), row.Refs(), row.Digest, row.Namespace, row.Workload}
		for i, cell := range cells {
			if cells[i] = Printable(cell); strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
				cells[i] = "'" + cells[i]
			}
		}
		if err := out.Write(cells); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

// Printable spells out what would move a terminal's cursor, or reorder the text around it.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return out.String()
}

// Sentences say what a search could not see. There are always two at least.
func (g Gaps) Sentences() []string {
	said := []string{fmt.Sprintf("Searched %d of %d images in scope; %d could not be searched.", g.Searched, g.Searched+g.Unsearched, g.Unsearched)}
	if len(g.UncoveredNamespaces) > 0 {
		said = append(said, "No scan covers these namespaces: "+strings.Join(g.UncoveredNamespaces, ", ")+".")
	} else if !g.NamespacesUnknown && g.Namespace != "" {
		said = append(said, "Only the namespace "+g.Namespace+" was searched.")
	} else if !g.NamespacesUnknown {
		said = append(said, "No namespace is without a scan.")
	}
	if g.NamespacesUnknown {
		said = append(said, "There may be namespaces that no scan covers: not all of them may be listed.")
	}
	if len(g.PartlyCovered) > 0 {
		said = append(said, "Scans cover only some images in: "+strings.Join(g.PartlyCovered, ", ")+".")
	}
	if len(g.BlockedScans) > 0 {
		said = append(said, "These scans are blocked, so their workloads may have changed: "+strings.Join(g.BlockedScans, ", ")+".")
	}
	return said
}

// Contents is the answer of /api/v1/images/{namespace}/{name}.
type Contents struct {
	Image    Image          `json:"image"`
	Packages []sbom.Package `json:"packages"`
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
