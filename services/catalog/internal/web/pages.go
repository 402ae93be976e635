package web

import (
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

// These keep a page quick. The API has the rest.
const maxRows, maxReasons = 1000, 20

//go:embed assets
var assets embed.FS

// The pages have no script, so their policy forbids all, and every state has a URL.
var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"text":        inventory.Printable,
	"packageType": func(p catalogapi.Package) string { return sbom.ParsePURL(p).Type },
	"list":        func(texts []string) string { return inventory.Printable(strings.Join(texts, ", ")) },
	"few": func(reasons []catalogapi.Reason) []catalogapi.Reason {
		return inventory.TruncateReasons(reasons, maxReasons, "the CSV of a search")
	},
	"short": func(digest string) string { return digest[:min(len(digest), len("sha256:")+12)] },
	"some":  func(images []catalogapi.Image) []catalogapi.Image { return images[:min(len(images), maxRows)] },
	"when": func(t *metav1.Time) string {
		if t == nil {
			return "–"
		}
		return t.UTC().Format("2006-01-02 15:04 UTC")
	},
}).ParseFS(assets, "assets/*.html"))

type page[T any] struct {
	Title, Section string
	// Problem is shown above a form that can mend it.
	Problem string
	Data    T
}

func render[T any](w http.ResponseWriter, name string, p page[T], problem error) error {
	status := http.StatusOK
	if problem != nil {
		status, p.Problem = refusalOf(problem).Status, refusalOf(problem).Text
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = pages.ExecuteTemplate(w, name, p) // it fails only if the caller has gone
	return nil
}

func overviewPage(w http.ResponseWriter, _ *http.Request, v *query.View) error {
	type overview struct {
		catalogapi.Overview
		Query    catalogapi.Query
		Failures []catalogapi.Image
		// Verdict has what any search would say is missing.
		Verdict catalogapi.Verdict
	}
	data := overview{Overview: v.Overview()}
	data.Verdict = inventory.Decide(0, data.Gaps)
	for _, scan := range data.Scans {
		data.Failures = append(data.Failures, scan.Failures...)
	}
	return render(w, "overview.html", page[overview]{Title: "Coverage", Section: "overview", Data: data}, nil)
}

func findPage(w http.ResponseWriter, r *http.Request, v *query.View) (err error) {
	type results struct {
		Query catalogapi.Query
		*catalogapi.FindResult
		Shown []catalogapi.Row
		More  bool
		CSV   string
	}
	var data results
	data.Query, _ = catalogapi.ParseQuery(r.URL.Query()) // find reports it
	if data.CSV = "/api/v1/find.csv?" + data.Query.Encode(); r.URL.RawQuery != "" {
		data.FindResult, err = find(r, v)
	}
	if data.FindResult != nil {
		for row := range data.Rows() {
			if data.More = len(data.Shown) == maxRows; data.More {
				break
			}
			data.Shown = append(data.Shown, row)
		}
	}
	return render(w, "find.html", page[results]{Title: "What runs this package?", Section: "find", Data: data}, err)
}

func imagesPage(w http.ResponseWriter, r *http.Request, v *query.View) error {
	type listing struct {
		Text, Scan, Namespace string
		Images                []catalogapi.Image
	}
	data := listing{Text: strings.TrimSpace(r.FormValue("image")), Scan: r.FormValue("scan"), Namespace: strings.TrimSpace(r.FormValue("namespace"))}
	data.Images = inventory.Filter(v.Images(), func(image catalogapi.Image) bool {
		return image.UsedIn(data.Namespace) && (data.Scan == "" || image.Scan == data.Scan) &&
			slices.ContainsFunc(append([]string{image.Digest}, image.Refs...), func(name string) bool { return strings.Contains(name, data.Text) })
	})
	return render(w, "images.html", page[listing]{Title: "Images", Section: "images", Data: data}, nil)
}

func imagePage(w http.ResponseWriter, r *http.Request, v *query.View) error {
	data, err := contents(r, v)
	if err != nil {
		return err
	}
	return render(w, "image.html", page[catalogapi.ImageDetail]{Title: data.Image.Name(), Section: "images", Data: data}, nil)
}

func diffPage(w http.ResponseWriter, r *http.Request, v *query.View) (err error) {
	type comparison struct {
		FromText, ToText string
		Choices          []catalogapi.Image
		catalogapi.DiffResult
	}
	data := comparison{FromText: r.FormValue("from"), ToText: r.FormValue("to"), Choices: v.Images()}
	if data.FromText != "" && data.ToText != "" {
		data.DiffResult, err = diff(r, v)
	}
	return render(w, "diff.html", page[comparison]{Title: "Compare two images", Section: "diff", Data: data}, err)
}

func refusalPage(w http.ResponseWriter, r *http.Request, refusal *query.Error) {
	p := page[string]{Title: http.StatusText(refusal.Status)}
	if refusal.Status == http.StatusUnauthorized {
		p.Title, p.Data = "Log in", r.URL.RequestURI()
	}
	_ = render(w, "refusal.html", p, refusal)
}

// login keeps a token in a cookie, since a browser cannot be told to send a header. Each request checks it.
func login(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
	http.SetCookie(w, &http.Cookie{
		Name: tokenCookie, Value: url.PathEscape(strings.TrimSpace(r.PostFormValue("token"))), Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
	next, err := url.Parse(r.PostFormValue("next"))
	if err != nil {
		next = &url.URL{}
	}
	http.Redirect(w, r, (&url.URL{Path: "/" + strings.TrimLeft(next.Path, `/\`), RawQuery: next.RawQuery}).String(), http.StatusSeeOther)
}
