// Package matchserver serves the protocol of package matchapi. It hands the matcher the SBOMs that lack a result
// (work.go, queue.go), and passes what comes back to package findings. When none is due, it does the same
// for package archive (history.go). Package upload has checked each request's token.
package matchserver

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/archive"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/findings"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

var (
	errBadRequest = errors.New("the request is invalid")
	errNoDatabase = fmt.Errorf("%w: it names no database", errBadRequest)
)

// Options holds what the server needs.
type Options struct {
	Findings *findings.Store
	Archive  *archive.Archive
	Files    *sbomfile.Dir
	// Archives serves the routes of package dbarchive.
	Archives http.Handler
	Clock    clock.Clock
	Log      logr.Logger
}

type server struct {
	Options
	queue *queue
}

// New returns the handler of the routes below matchapi.Prefix.
func New(options Options) http.Handler {
	s := &server{Options: options, queue: newQueue()}
	mux := http.NewServeMux()
	mux.Handle("PUT "+matchapi.StatusPath, withJSON(s.putStatus))
	mux.Handle("PUT "+matchapi.AdvisoriesPath, withJSON(s.putAdvisoryNames))
	mux.Handle("POST "+matchapi.WorkPath, withJSON(s.awaitWork))
	mux.HandleFunc("GET "+matchapi.DocumentsPath+"{checksum}", s.serveDocument)
	mux.Handle("POST "+matchapi.ResultsPath, withJSON(s.putResults))
	mux.Handle("POST "+matchapi.SplitsPath, withJSON(s.putSplits))
	mux.Handle("POST "+matchapi.FragmentResultsPath, withJSON(s.putFragmentResults))
	mux.Handle(dbarchive.Prefix, options.Archives)
	return mux
}

func (s *server) putStatus(ctx context.Context, status *vuln.Status) (any, error) {
	if status.Database != nil && status.Database.ID == "" {
		return nil, errNoDatabase
	}
	if err := s.Findings.SetStatus(ctx, *status); err != nil {
		return nil, err
	}
	needsNames := status.Database != nil && !s.Findings.HasAdvisoryNames(status.Database.ID)
	return matchapi.StatusResponse{NeedsAdvisoryNames: needsNames}, nil
}

func (s *server) putAdvisoryNames(ctx context.Context, request *matchapi.AdvisoryNames) (any, error) {
	if request.DatabaseID == "" {
		return nil, errNoDatabase
	}
	return nil, s.Findings.SetAdvisoryNames(ctx, request.DatabaseID, request.Names)
}

// withJSON decodes a request's body for handle, and encodes its response.
func withJSON[Request any](handle func(context.Context, *Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		if err := matchapi.Decode(http.MaxBytesReader(w, r.Body, matchapi.MaxBodySize), &request); err != nil {
			http.Error(w, fmt.Sprintf("%v: %v", errBadRequest, err), http.StatusBadRequest)
			return
		}
		response, err := handle(r.Context(), &request)
		if err != nil {
			http.Error(w, err.Error(), statusOf(err))
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = matchapi.Encode(w, response) // It fails only if the client has gone.
	}
}

// statusOf returns a status of 500 or more for a failure that may pass.
func statusOf(err error) int {
	switch {
	case errors.Is(err, errBadRequest):
		return http.StatusBadRequest
	case errors.Is(err, storage.ErrFull):
		return http.StatusInsufficientStorage
	}
	return http.StatusServiceUnavailable
}
