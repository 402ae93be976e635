package ui

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

// filterNames lists the parameters that every page applies, and that every link keeps.
var filterNames = []string{"namespace", "owner", "at", "since", "until", "inScope"}

// request is what a page is built from.
type request struct {
	ctx  context.Context
	http *http.Request
	// view is nil if the request has failed before it got one.
	view *query.View
	// params has no blank values, which is what a form sends for an empty field.
	params url.Values
	// scope holds the filters.
	scope catalogapi.FindingsQuery
}

// newRequest returns a request that can show an error, even together with one.
func newRequest(r *http.Request, view *query.View) (*request, error) {
	parsed := &request{ctx: r.Context(), http: r, view: view, params: url.Values{}}
	// A malformed parameter must not be dropped, or the page would answer a different question.
	values, syntaxErr := url.ParseQuery(r.URL.RawQuery)
	for name, list := range values {
		for _, value := range list {
			if value = strings.TrimSpace(value); value != "" {
				parsed.params.Add(name, value)
			}
		}
	}

	if parsed.params.Get("inScope") == "false" {
		parsed.params.Del("inScope")
	}

	var err error
	if parsed.scope, err = catalogapi.ParseFindingsQuery(parsed.only(filterNames...)); cmp.Or(syntaxErr, err) != nil {
		return parsed, badRequest("%v", cmp.Or(syntaxErr, err))
	}
	return parsed, nil
}

func badRequest(format string, args ...any) error {
	return &httperror.Error{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

func isNotFound(err error) bool {
	return err != nil && httperror.From(err).Status == http.StatusNotFound
}

func (r *request) only(names ...string) url.Values {
	kept := url.Values{}
	for _, name := range names {
		if r.params.Has(name) {
			kept[name] = r.params[name]
		}
	}
	return kept
}

// isSet reports whether a parameter is "true".
func (r *request) isSet(name string) bool { return r.params.Get(name) == "true" }

func (r *request) isPast() bool { return !r.scope.IsZero() }

// link returns the URL of a page with the filters, and with further names and values. An empty value removes its name.
func (r *request) link(path string, pairs ...string) string {
	return withParams(path, r.only(filterNames...), pairs)
}

// linkAt is like link, with another time in place of the filter's.
func (r *request) linkAt(when catalogapi.When, path string, pairs ...string) string {
	return r.link(path, append(whenParams(when), pairs...)...)
}

func whenParams(when catalogapi.When) []string {
	return []string{"at", when.At, "since", when.Since, "until", when.Until}
}

// with returns the URL of this page with some parameters changed, as in link. Its tables start on their first page.
func (r *request) with(pairs ...string) string {
	return withParams(r.path(), r.without(), pairs)
}

// path is safe as the start of a link: it has one leading slash.
func (r *request) path() string { return "/" + strings.TrimLeft(r.http.URL.EscapedPath(), "/") }

// without returns the parameters other than the named ones and the page numbers.
func (r *request) without(names ...string) url.Values {
	values := maps.Clone(r.params)
	maps.DeleteFunc(values, func(name string, _ []string) bool {
		return slices.Contains(names, name) || name == "page" || strings.HasSuffix(name, ".page")
	})
	return values
}

func withParams(path string, values url.Values, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if values.Set(pair[0], pair[1]); pair[1] == "" {
			values.Del(pair[0])
		}
	}
	if len(values) == 0 {
		return path
	}
	return path + "?" + readable.Replace(values.Encode())
}

// readable restores the characters of refs and times that a query may hold as they are.
var readable = strings.NewReplacer("%2F", "/", "%3A", ":", "%40", "@")

// recent returns the filters with a range of time: the filter's own, or else some days that end with it or now.
func (r *request) recent(days int) (scope catalogapi.FindingsQuery, err error) {
	scope = r.scope
	scope.When, err = r.view.Recent(scope.When, time.Duration(days)*24*time.Hour)
	return scope, err
}
