package ui

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"text": inventory.Printable,
	// A long name wraps after a slash, rather than within a word.
	"segments": func(name string) []string { return strings.SplitAfter(name, "/") },
	"number":   formatNumber,
	"asset":    func(name string) string { return "/" + name + "?v=" + assetVersion },
}).ParseFS(templateFiles, "templates/*.html"))

// page is the argument of every page's template.
type page struct {
	// Redirect, if set, is where the answer is. Nothing else is used then.
	Redirect string
	// Template defaults to list.html, which shows the tables one after another.
	Template string
	// Section is the path of the highlighted link in the navigation.
	Section string
	// Kind says what the Title names, such as "Advisory".
	Kind, Title string
	// Facts follow the title, and Actions are buttons beside it.
	Facts, Actions []part
	// Search fills in the search box.
	Search string

	Verdict *verdict
	// Problem determines the status code. It is shown above the content, which may be a form to correct it in.
	Problem *problem
	Tabs    []choice
	// Tables has the main one first.
	Tables []*table
	// Data is for the page's own template.
	Data any

	Frame frame
}

// listPage is a page with one table of what a summary counts.
func listPage(r *request, section, title string, s *query.Summary, t *table) *page {
	return &page{Section: section, Title: title, Verdict: verdictOf(r, s), Tables: []*table{t}}
}

// choice is a link among alternatives.
type choice struct {
	Text, URL string
	Current   bool
	// Count may be empty.
	Count string
}

type pageBuilder func(*request) (*page, error)

func (build pageBuilder) serve(w http.ResponseWriter, httpRequest *http.Request, view *query.View) error {
	r, err := newRequest(httpRequest, view)
	var p *page
	if err == nil {
		p, err = build(r)
	}
	if err == nil {
		err = p.check()
	}
	switch {
	case err != nil:
		return errorPage(r, httperror.From(err)).writeHTML(w, r)
	case p.Redirect != "":
		http.Redirect(w, httpRequest, p.Redirect, http.StatusSeeOther)
		return nil
	case r.params.Has("csv") && p.Problem == nil:
		return p.writeCSV(w, r)
	}
	return p.writeHTML(w, r)
}

func (p *page) check() error {
	for _, t := range p.Tables {
		if t.err != nil {
			return t.err
		}
	}
	return nil
}

func (p *page) writeHTML(w http.ResponseWriter, r *request) error {
	p.Frame = newFrame(r, p.Section)
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, cmp.Or(p.Template, "list.html"), p); err != nil {
		return err
	}

	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if p.Problem != nil {
		w.WriteHeader(p.Problem.Status)
	}
	_, _ = body.WriteTo(w) // fails only if the client has disconnected
	return nil
}

// writeCSV writes the table that the parameter csv names, with all rows that its filter keeps.
func (p *page) writeCSV(w http.ResponseWriter, r *request) error {
	i := slices.IndexFunc(p.Tables, func(t *table) bool { return t.ID == r.params.Get("csv") })
	if i < 0 {
		return badRequest("this page has no table %.50q: use the CSV link above a table", r.params.Get("csv"))
	}
	t, answer := p.Tables[i], &catalogapi.Verdict{}
	if shown := cmp.Or(t.Verdict, p.Verdict); shown != nil {
		answer = &shown.Verdict
	}

	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": t.ID + ".csv"}))
	_ = inventory.WriteTableCSV(w, answer, t.csvHeadings, t.csvRows) // fails only if the client has disconnected
	return nil
}

// tab returns the parameter tab, or else the first of the names.
func (r *request) tab(names ...string) string {
	if name := r.params.Get("tab"); slices.Contains(names, name) {
		return name
	}
	return names[0]
}
