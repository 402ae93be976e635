package vulndb

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

// MatcherHandler serves the routes below dbarchive.Prefix. The caller must have authenticated the matcher.
func (s *Store) MatcherHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+dbarchive.StatePath, s.serveState)
	mux.Handle("GET "+dbarchive.ArchivesPath+"{name}", serveFile(s.openSaved))
	mux.HandleFunc("PUT "+dbarchive.ArchivesPath+"{name}", s.serveSave)
	mux.Handle("GET "+dbarchive.ImportsPath+"{name}", serveFile(s.openImport))
	mux.HandleFunc("POST "+dbarchive.ImportsPath+"{name}", s.serveAnswer)
	return mux
}

func (s *Store) serveState(w http.ResponseWriter, r *http.Request) {
	state, changed := s.state()
	if r.URL.Query().Get("unless") == state.Tag() {
		select {
		case <-changed:
		case <-time.After(dbarchive.MaxWait):
		case <-r.Context().Done():
		}
		state, _ = s.state()
	}
	writeJSON(w, http.StatusOK, state)
}

func serveFile(open func(name string) (*os.File, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		file, err := open(r.PathValue("name"))
		if err != nil {
			http.Error(w, err.Error(), statusOf(err))
			return
		}
		defer file.Close()
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(w, r, "", time.Time{}, file)
	}
}

func (s *Store) serveSave(w http.ResponseWriter, r *http.Request) {
	archive := dbarchive.Archive{Checksum: r.PathValue("name"), Source: r.URL.Query().Get("source")}
	if err := s.save(archive, r.Body, r.ContentLength); err != nil {
		drain(r)
		http.Error(w, err.Error(), statusOf(err))
	}
}

func (s *Store) serveAnswer(w http.ResponseWriter, r *http.Request) {
	var answer dbarchive.Answer
	if err := json.NewDecoder(io.LimitReader(r.Body, dbarchive.MaxMessageSize)).Decode(&answer); err != nil {
		http.Error(w, "the answer is not valid: "+err.Error(), http.StatusBadRequest)
		return
	}
	s.answer(r.PathValue("name"), answer)
}

// ImportHandler takes a database as a request's body, and answers once the matcher has accepted or refused it. Its
// response is a catalogapi.VulnerabilityDatabase. Only the loopback listener may offer it, with no write timeout.
func (s *Store) ImportHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pending, err := s.receiveImport(r.Body, r.ContentLength)
		if err != nil {
			refuseImport(w, r, err)
			return
		}
		database, err := s.awaitAnswer(r.Context(), pending)
		if err != nil {
			refuseImport(w, r, err)
			return
		}
		writeJSON(w, http.StatusOK, database)
	})
}

var errTurnedOff = errors.New("vulnerability matching is turned off: set the chart's matcher.enabled to true")

// TurnedOff takes the place of ImportHandler in an installation that has no matcher.
func TurnedOff() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { refuseImport(w, r, errTurnedOff) })
}

func refuseImport(w http.ResponseWriter, r *http.Request, err error) {
	drain(r)
	writeJSON(w, statusOf(err), catalogapi.ErrorResponse{Error: err.Error()})
}

// drain reads the rest of a request, because a client that is still sending would miss the response.
func drain(r *http.Request) {
	if r.ContentLength <= dbarchive.MaxSize {
		_, _ = io.CopyN(io.Discard, r.Body, dbarchive.MaxSize)
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errNotFound):
		return http.StatusNotFound
	case errors.Is(err, dbarchive.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, dbarchive.ErrChecksum), errors.Is(err, dbarchive.ErrCutShort),
		errors.Is(err, dbarchive.ErrUnknownFormat):
		return http.StatusBadRequest
	case errors.Is(err, errRefused):
		return http.StatusUnprocessableEntity
	case errors.Is(err, errSuperseded), errors.Is(err, errTurnedOff):
		return http.StatusConflict
	case errors.Is(err, errNoAnswer):
		return http.StatusBadGateway
	case errors.Is(err, storage.ErrFull):
		return http.StatusInsufficientStorage
	}
	return http.StatusInternalServerError
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only if the client has gone.
}
