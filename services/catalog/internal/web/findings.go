package web

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	"github.com/stocktake-k8s/stocktake/internal/vuln/osv"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

// maxConcurrentListings limits the requests that go through all findings. Each can take tens of megabytes.
const maxConcurrentListings = 2

type findingsGetter func(*http.Request, *query.View, catalogapi.FindingsQuery) (*query.FindingsAnswer, error)

func (s *server) addFindingsRoutes(mux *http.ServeMux) {
	mux.Handle("GET /api/v1/affected", s.withView(findingsAsJSON(getAffected)))
	mux.Handle("GET /api/v1/affected.csv", s.withView(findingsAsCSV(getAffected)))
	mux.Handle("POST /api/v1/affected", s.withView(findingsAsJSON(getAffectedByRecord)))
	mux.Handle("POST /api/v1/affected.csv", s.withView(findingsAsCSV(getAffectedByRecord)))
	mux.Handle("GET /api/v1/vulns", s.inTurn(s.listingSlots, findingsAsJSON(getVulns)))
	mux.Handle("GET /api/v1/vulns.csv", s.inTurn(s.listingSlots, findingsAsCSV(getVulns)))
	mux.Handle("GET /api/v1/fixes", s.inTurn(s.listingSlots, asJSON(getFixes)))
	mux.Handle("GET /api/v1/database", s.withView(asJSON(getDatabase)))
	mux.Handle("GET /api/v1/exceptions", s.withView(asJSON(listExceptions)))
}

func parseFindingsRequest(r *http.Request) (request catalogapi.FindingsQuery, err error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err == nil {
		request, err = catalogapi.ParseFindingsQuery(values)
	}
	if err != nil {
		return request, &httperror.Error{Status: http.StatusBadRequest, Message: err.Error()}
	}
	return request, nil
}

func (get findingsGetter) answer(r *http.Request, v *query.View) (*query.FindingsAnswer, error) {
	request, err := parseFindingsRequest(r)
	if err != nil {
		return nil, err
	}
	return get(r, v, request)
}

func findingsAsJSON(get findingsGetter) viewHandler {
	return func(w http.ResponseWriter, r *http.Request, v *query.View) error {
		answer, err := get.answer(r, v)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		buffered := bufio.NewWriterSize(w, responseBufferSize)
		defer buffered.Flush() // fails only if the client has disconnected
		return answer.WriteJSON(buffered)
	}
}

func findingsAsCSV(get findingsGetter) viewHandler {
	return func(w http.ResponseWriter, r *http.Request, v *query.View) error {
		answer, err := get.answer(r, v)
		if err != nil {
			return err
		}
		setAttachmentHeaders(w, "text/csv; charset=utf-8", "findings.csv")
		_ = inventory.WriteFindingsCSV(w, &answer.FindingsResult) // fails only if the client has disconnected
		return nil
	}
}

func getAffected(r *http.Request, v *query.View, request catalogapi.FindingsQuery) (*query.FindingsAnswer, error) {
	return v.Affected(r.Context(), request)
}

func getVulns(r *http.Request, v *query.View, request catalogapi.FindingsQuery) (*query.FindingsAnswer, error) {
	return v.Vulns(r.Context(), request)
}

func getAffectedByRecord(
	r *http.Request, v *query.View, request catalogapi.FindingsQuery,
) (*query.FindingsAnswer, error) {
	data, err := io.ReadAll(io.LimitReader(r.Body, osv.MaxSize+1))
	if err != nil {
		return nil, &httperror.Error{Status: http.StatusBadRequest, Message: fmt.Sprint("reading the OSV record: ", err)}
	}
	record, err := osv.Parse(data)
	switch {
	case errors.Is(err, osv.ErrTooLarge):
		return nil, &httperror.Error{Status: http.StatusRequestEntityTooLarge, Message: err.Error()}
	case err != nil:
		return nil, &httperror.Error{Status: http.StatusBadRequest, Message: err.Error()}
	}
	return v.AffectedBy(r.Context(), record, request)
}

func getFixes(r *http.Request, v *query.View) (*catalogapi.FixesResult, error) {
	request, err := parseFindingsRequest(r)
	if err != nil {
		return nil, err
	}
	return v.Fixes(request)
}

func getDatabase(_ *http.Request, v *query.View) (catalogapi.Matching, error) {
	return v.Database(), nil
}

func listExceptions(r *http.Request, v *query.View) ([]catalogapi.Exception, error) {
	request, err := parseFindingsRequest(r)
	if err != nil {
		return nil, err
	}
	if others := request.Values(); len(others) > 1 || (len(others) == 1 && request.Namespace == "") {
		return nil, &httperror.Error{Status: http.StatusBadRequest, Message: "the only parameter of exceptions is namespace"}
	}
	return v.Exceptions(request.Namespace)
}

// asAdvisoryQuestion returns the question that a search for an advisory's name stands for.
func asAdvisoryQuestion(search catalogapi.Query) (question catalogapi.FindingsQuery, ok bool) {
	question = catalogapi.FindingsQuery{Advisory: search.Package, Namespace: search.Namespace, InScope: search.InScope}
	question.Owner, question.When = search.Owner, search.When
	return question, search.IsOnlyAName() && match.IsAdvisory(search.Package)
}

// passAdvisoriesTo redirects a search for an advisory's name to another route of the API.
func passAdvisoriesTo(route string, serveSearch viewHandler) viewHandler {
	return func(w http.ResponseWriter, r *http.Request, v *query.View) error {
		search, err := parseFindRequest(r)
		if err != nil {
			return err
		}
		question, ok := asAdvisoryQuestion(search)
		if !ok {
			return serveSearch(w, r, v)
		}
		// The location is relative, so that it works behind a proxy that adds a path.
		location := route + "?" + question.Values().Encode()
		w.Header().Set("Location", location)
		writeJSON(w, http.StatusSeeOther, catalogapi.ErrorResponse{Error: "that is an advisory: see " + location})
		return nil
	}
}
