package web

import (
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

type overviewData struct {
	catalogapi.Overview
	// Query is always empty. It fills in the search form.
	Query    catalogapi.Query
	Failures []catalogapi.Image
	// Verdict lists what would be missing from any search of all namespaces.
	Verdict catalogapi.Verdict
}

func serveOverviewPage(w http.ResponseWriter, _ *http.Request, v *query.View) error {
	data := overviewData{Overview: v.Overview()}
	data.Verdict = inventory.Decide(0, data.Gaps)
	for _, scan := range data.Scans {
		data.Failures = append(data.Failures, scan.Failures...)
	}

	render(w, "overview.html", page{Title: "Coverage", Section: "overview", Data: data})
	return nil
}

// searchData is the data of a page that shows a result as rows.
type searchData[Result, Row any] struct {
	Query catalogapi.Query
	// Result is nil before the first search, and after an error.
	Result *Result
	// Rows holds up to maxRows of the result's rows. Truncated is true if there are more.
	Rows      []Row
	Truncated bool
	CSVURL    string
}

func (d *searchData[Result, Row]) setResult(result *Result, rows iter.Seq[Row]) {
	d.Result = result
	for row := range rows {
		if len(d.Rows) == maxRows {
			d.Truncated = true
			return
		}
		d.Rows = append(d.Rows, row)
	}
}

func serveFindPage(w http.ResponseWriter, r *http.Request, v *query.View) error {
	if request, err := parseFindRequest(r); err == nil {
		if question, ok := asAdvisoryQuestion(request); ok {
			renderAffectedPage(w, r, v, request, question)
			return nil
		}
	}

	request, _ := catalogapi.ParseQuery(r.URL.Query()) // only fills in the form; find reports any error
	data := &searchData[catalogapi.FindResult, catalogapi.Row]{Query: request}
	data.CSVURL = "/api/v1/find.csv?" + request.Encode()
	p := page{Title: "What runs this package?", Section: "find", Data: data}

	if r.URL.RawQuery != "" {
		result, err := find(r, v)
		if err != nil {
			p.Err = toHTTPError(err)
		} else {
			data.setResult(result, result.Rows())
		}
	}
	render(w, "find.html", p)
	return nil
}

func renderAffectedPage(
	w http.ResponseWriter, r *http.Request, v *query.View, form catalogapi.Query, question catalogapi.FindingsQuery,
) {
	data := &searchData[catalogapi.FindingsResult, catalogapi.FindingRow]{Query: form}
	data.CSVURL = "/api/v1/affected.csv?" + question.Values().Encode()
	p := page{Title: "What does this advisory affect?", Section: "find", Data: data}

	if answer, err := v.Affected(r.Context(), question); err != nil {
		p.Err = toHTTPError(err)
	} else {
		data.setResult(&answer.FindingsResult, answer.Rows())
	}
	render(w, "affected.html", p)
}

type imagesData struct {
	// Text, Scan and Namespace are the values of the filter form.
	Text      string
	Scan      string
	Namespace string
	Images    []catalogapi.Image
}

func serveImagesPage(w http.ResponseWriter, r *http.Request, v *query.View) error {
	data := &imagesData{
		Text:      strings.TrimSpace(r.FormValue("image")),
		Scan:      r.FormValue("scan"),
		Namespace: strings.TrimSpace(r.FormValue("namespace")),
	}
	data.Images = inventory.Filter(v.Images(), data.matchesFilter)

	render(w, "images.html", page{Title: "Images", Section: "images", Data: data})
	return nil
}

func (d *imagesData) matchesFilter(image catalogapi.Image) bool {
	containsText := func(name string) bool { return strings.Contains(name, d.Text) }
	nameMatches := containsText(image.Digest) || slices.ContainsFunc(image.Refs, containsText)
	scanMatches := d.Scan == "" || image.Scan == d.Scan
	return nameMatches && scanMatches && image.UsedIn(d.Namespace)
}

func serveImagePage(w http.ResponseWriter, r *http.Request, v *query.View) error {
	detail, err := getImageDetail(r, v)
	if err != nil {
		return err
	}
	render(w, "image.html", page{Title: detail.Image.Name(), Section: "images", Data: detail})
	return nil
}

type diffData struct {
	// FromText and ToText are the values of the form, and Choices holds its suggestions.
	FromText string
	ToText   string
	Choices  []catalogapi.Image
	catalogapi.DiffResult
}

func serveDiffPage(w http.ResponseWriter, r *http.Request, v *query.View) error {
	data := &diffData{FromText: r.FormValue("from"), ToText: r.FormValue("to"), Choices: v.Images()}
	p := page{Title: "Compare two images", Section: "diff", Data: data}

	if data.FromText != "" && data.ToText != "" {
		var err error
		data.DiffResult, err = diff(r, v)
		if err != nil {
			p.Err = toHTTPError(err)
		}
	}
	render(w, "diff.html", p)
	return nil
}

// renderErrorPage shows an error. For a request that is not authenticated, it also shows the login form.
func renderErrorPage(w http.ResponseWriter, r *http.Request, httpErr *httpError) {
	p := page{Title: http.StatusText(httpErr.Status), Err: httpErr}
	if httpErr.Status == http.StatusUnauthorized {
		p.Title = "Log in"
		p.Data = r.URL.RequestURI() // where to return after logging in
	}
	render(w, "error.html", p)
}
