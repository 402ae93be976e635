package ui

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
)

// problem is an error, with what to do about it.
type problem struct {
	Status          int
	Message, Advice string
	Actions         []part
}

type explanation struct{ title, advice string }

var explanations = map[int]explanation{
	http.StatusBadRequest:   {"That question cannot be answered", "Correct the search or the filters, and try again."},
	http.StatusUnauthorized: {"Log in", ""},
	http.StatusForbidden:    {"Not allowed", "Ask an administrator of the cluster for the permission."},
	http.StatusNotFound: {
		"Not found", "Check the name, or search for a part of it. What no longer runs appears once you choose an earlier " +
			"time, and you see only the namespaces that you may read.",
	},
	http.StatusConflict: {
		"The image has no SBOM", "The Scans page says why. Fix the cause, and the image is scanned again.",
	},
	http.StatusBadGateway: {
		"The SBOM could not be read", "Check the scan's output with kubectl sbom doctor. A rescan stores the SBOM again.",
	},
	http.StatusServiceUnavailable: {"The catalog is starting", "Load this page again in a few seconds."},
}

var unexpected = explanation{
	"Something went wrong", "Load this page again. If that fails too, run kubectl sbom doctor.",
}

// WriteError responds with a page that says what to do. For a request that is not authenticated, it is the login form.
func WriteError(w http.ResponseWriter, httpRequest *http.Request, err *httperror.Error) {
	r, _ := newRequest(httpRequest, nil) // err comes first
	if renderErr := errorPage(r, err).writeHTML(w, r); renderErr != nil {
		http.Error(w, err.Message, err.Status)
	}
}

func errorPage(r *request, err *httperror.Error) *page {
	p := &page{Title: cmp.Or(explanations[err.Status], unexpected).title, Problem: newProblem(r, err)}
	p.Search = cmp.Or(r.params.Get("q"), r.params.Get("package"))
	if err.Status == http.StatusUnauthorized {
		p.Template, p.Data = "login.html", r.http.URL.RequestURI()
		return p
	}
	p.Problem.Actions = append(p.Problem.Actions, link("Go to the overview", "/"))
	return p
}

func newProblem(r *request, err *httperror.Error) *problem {
	p := &problem{
		Status: err.Status, Message: asSentence(err.Message), Advice: cmp.Or(explanations[err.Status], unexpected).advice,
	}
	switch err.Status {
	case http.StatusBadRequest, http.StatusNotFound:
		if len(r.only(filterNames...)) > 0 {
			p.Actions = append(p.Actions, link("Try without the filters", withParams(r.path(), r.without(filterNames...), nil)))
		}
	case http.StatusConflict, http.StatusBadGateway:
		p.Actions = append(p.Actions, link("See the scans", r.link("/scans")))
	case http.StatusServiceUnavailable, http.StatusInternalServerError:
		p.Actions = append(p.Actions, link("Try again", r.with()))
	}
	return p
}

// asSentence ends a message with a full stop. It leaves the first word as it is, which may be a name.
func asSentence(message string) string {
	for _, word := range []string{"a ", "the ", "there ", "this ", "no ", "neither ", "give ", "more ", "reach "} {
		if strings.HasPrefix(message, word) {
			message = strings.ToUpper(message[:1]) + message[1:]
		}
	}
	return strings.TrimSuffix(message, ".") + "."
}
