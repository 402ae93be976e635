package web

import (
	"net/http"

	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ui"
)

const (
	maxConcurrentDownloads   = 2
	maxConcurrentSuggestions = 2
	maxConcurrentPages       = 4
)

type server struct {
	catalog      *query.Catalog
	authenticate authenticator
	// downloadSlots limits how many SBOMs are in temporary files at once.
	downloadSlots *slots
	// listingSlots limits the requests that go through all findings.
	listingSlots *slots
}

// viewHandler handles an authenticated request. If it returns an error, it must not have written a response.
type viewHandler func(http.ResponseWriter, *http.Request, *query.View) error

func newHandler(catalog *query.Catalog, authenticate authenticator) http.Handler {
	s := &server{
		catalog:       catalog,
		authenticate:  authenticate,
		downloadSlots: newSlots(maxConcurrentDownloads),
		listingSlots:  newSlots(maxConcurrentListings),
	}
	mux := http.NewServeMux()

	mux.Handle("GET /api/v1/overview", s.withView(asJSON(getOverview)))
	mux.Handle("GET /api/v1/find", s.withView(passAdvisoriesTo("affected", serveFindJSON)))
	mux.Handle("GET /api/v1/find.csv", s.withView(passAdvisoriesTo("affected.csv", serveFindCSV)))
	mux.Handle("GET /api/v1/diff", s.withView(asJSON(diff)))
	mux.Handle("GET /api/v1/images", s.withView(asJSON(listImages)))
	mux.Handle("GET /api/v1/images/{namespace}/{name}", s.withView(asJSON(getImageDetail)))
	mux.Handle("GET /api/v1/images/{namespace}/{name}/sbom", s.inTurn(s.downloadSlots, serveSBOM))
	s.addFindingsRoutes(mux)
	s.addHistoryRoutes(mux)
	s.addStoreRoutes(mux)
	mux.Handle("GET /api/", s.withView(serveUnknownRoute))

	pageSlots := newSlots(maxConcurrentPages)
	for pattern, serve := range ui.Pages() {
		mux.Handle(pattern, s.inTurn(pageSlots, serve))
	}
	mux.Handle("GET /suggest", s.inTurn(newSlots(maxConcurrentSuggestions), ui.ServeSuggestions))
	mux.Handle("GET /download", s.inTurn(s.downloadSlots, serveDownload))
	mux.Handle("GET /", s.withView(serveUnknownPage))

	// These need no authentication.
	ui.AddAssets(mux)
	mux.HandleFunc("POST /login", serveLogin)
	mux.HandleFunc("POST /logout", serveLogout)

	return http.NewCrossOriginProtection().Handler(withSecurityHeaders(mux))
}

func withSecurityHeaders(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", ui.ContentSecurityPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	}
}

// withView authenticates a request, passes the caller's view to handle, and writes the response for any error.
func (s *server) withView(handle viewHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		view, err := s.viewFor(r)
		if err == nil {
			err = handle(w, r, view)
		}
		if err != nil {
			writeError(w, r, err)
		}
	}
}

func (s *server) viewFor(r *http.Request) (*query.View, error) {
	caller, err := s.authenticate(r)
	if err != nil {
		return nil, err
	}
	return s.catalog.View(r.Context(), caller)
}
