package web

import (
	"embed"
	"html/template"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// These limits keep a page fast. The API returns everything.
const (
	maxRows           = 1000
	maxReasonsPerKind = 20
)

const shortDigestLength = len("sha256:") + 12

//go:embed assets
var assets embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"printable":    inventory.Printable,
	"commaList":    commaList,
	"limitReasons": limitReasons,
	"limitImages":  limitImages,
	"shortDigest":  shortDigest,
	"formatTime":   formatTime,
	"packageType":  packageType,
}).ParseFS(assets, "assets/*.html"))

// page is the argument of every page's template.
type page struct {
	Title string
	// Section selects the highlighted link in the navigation bar.
	Section string
	// Err, if set, determines the status code. It is shown above the content, which may be a form to correct it in.
	Err  *httpError
	Data any
}

func render(w http.ResponseWriter, templateName string, p page) {
	status := http.StatusOK
	if p.Err != nil {
		status = p.Err.Status
	}

	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	// The tests render every template, so an error here means that the client has disconnected.
	_ = templates.ExecuteTemplate(w, templateName, p)
}

func serveStylesheet(w http.ResponseWriter, r *http.Request) {
	http.ServeFileFS(w, r, assets, "assets/style.css")
}

func commaList(texts []string) string { return inventory.Printable(strings.Join(texts, ", ")) }

func limitReasons(reasons []catalogapi.Reason) []catalogapi.Reason {
	return inventory.TruncateReasons(reasons, maxReasonsPerKind, "the CSV of a search")
}

func limitImages(images []catalogapi.Image) []catalogapi.Image {
	return images[:min(len(images), maxRows)]
}

func shortDigest(digest string) string { return digest[:min(len(digest), shortDigestLength)] }

func formatTime(t *metav1.Time) string {
	if t == nil {
		return "–"
	}
	return t.UTC().Format("2006-01-02 15:04 UTC")
}

func packageType(p catalogapi.Package) string { return sbom.ParsePURL(p).Type }
