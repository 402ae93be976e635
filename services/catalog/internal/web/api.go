package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

type server struct {
	catalog  *query.Catalog
	identify identifier
	// downloads bounds the SBOMs that are on disk at once.
	downloads chan struct{}
}

// route answers a caller who has been identified. It writes nothing if it fails.
type route func(http.ResponseWriter, *http.Request, *query.View) error

func newHandler(catalog *query.Catalog, identify identifier) http.Handler {
	s, mux := &server{catalog: catalog, identify: identify, downloads: make(chan struct{}, 2)}, http.NewServeMux()
	for pattern, answer := range map[string]route{
		"/api/v1/overview": asJSON(func(_ *http.Request, v *query.View) (catalogapi.Overview, error) { return v.Overview(), nil }),
		"/api/v1/images": asJSON(func(_ *http.Request, v *query.View) ([]catalogapi.Image, error) {
			return append([]catalogapi.Image{}, v.Images()...), nil
		}),
		"/api/v1/find": asJSON(find), "/api/v1/find.csv": findAsCSV, "/api/v1/diff": asJSON(diff),
		"/api/v1/images/{namespace}/{name}": asJSON(contents), "/api/v1/images/{namespace}/{name}/sbom": s.download,
		"/api/": func(http.ResponseWriter, *http.Request, *query.View) error {
			return &query.Error{Status: http.StatusNotFound, Text: "the API has no such route"}
		},
		"/{$}": overviewPage, "/find": findPage, "/images": imagesPage, "/images/{namespace}/{name}": imagePage, "/diff": diffPage,
	} {
		mux.Handle("GET "+pattern, s.serve(answer))
	}
	mux.HandleFunc("GET /style.css", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "assets/style.css") })
	mux.HandleFunc("POST /login", login)
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	}))
}

func (s *server) serve(answer route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.identify(r)
		var view *query.View
		if err == nil {
			view, err = s.catalog.View(r.Context(), caller)
		}
		if err == nil {
			err = answer(w, r, view)
		}
		if err == nil {
			return
		}
		refusal := refusalOf(err)
		if refusal.Status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		if strings.HasPrefix(r.URL.Path, "/api/") {
			writeJSON(w, refusal.Status, catalogapi.ErrorResponse{Error: refusal.Text})
		} else {
			refusalPage(w, r, refusal)
		}
	}
}

func refusalOf(err error) *query.Error {
	if refusal, ok := errors.AsType[*query.Error](err); ok {
		return refusal
	}
	return &query.Error{Status: http.StatusInternalServerError, Text: redact.Text(err.Error(), 600)}
}

func asJSON[T any](get func(*http.Request, *query.View) (T, error)) route {
	return func(w http.ResponseWriter, r *http.Request, v *query.View) error {
		answer, err := get(r, v)
		if err == nil {
			writeJSON(w, http.StatusOK, answer)
		}
		return err
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, answer T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // it fails only if the caller has gone
}

func find(r *http.Request, v *query.View) (*catalogapi.FindResult, error) {
	// r.URL.Query would drop a parameter that it cannot read, and so answer another question.
	values, err := url.ParseQuery(r.URL.RawQuery)
	q, queryErr := catalogapi.ParseQuery(values)
	if err = cmp.Or(err, queryErr); err != nil {
		return nil, &query.Error{Status: http.StatusBadRequest, Text: err.Error()}
	}
	return v.Find(r.Context(), q)
}

func diff(r *http.Request, v *query.View) (catalogapi.DiffResult, error) {
	return v.Diff(r.Context(), r.FormValue("from"), r.FormValue("to"))
}

func idOf(r *http.Request) string { return r.PathValue("namespace") + "/" + r.PathValue("name") }

func contents(r *http.Request, v *query.View) (catalogapi.ImageDetail, error) {
	return v.Contents(r.Context(), idOf(r))
}

func attach(w http.ResponseWriter, kind, name string) {
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
}

func findAsCSV(w http.ResponseWriter, r *http.Request, v *query.View) error {
	found, err := find(r, v)
	if err == nil {
		attach(w, "text/csv; charset=utf-8", "packages.csv")
		_ = inventory.WriteCSV(w, found) // it fails only if the caller has gone
	}
	return err
}

func (s *server) download(w http.ResponseWriter, r *http.Request, v *query.View) error {
	image, err := v.Image(idOf(r))
	if err != nil {
		return err
	}
	select {
	case s.downloads <- struct{}{}:
		defer func() { <-s.downloads }()
	case <-r.Context().Done():
		return r.Context().Err()
	}
	// Nothing is sent until the checksum is known.
	spool, err := os.CreateTemp("", "sbom")
	if err != nil {
		return err
	}
	defer spool.Close()
	if err := cmp.Or(os.Remove(spool.Name()), v.Download(r.Context(), image, spool)); err != nil {
		return err
	}
	attach(w, "application/json", fmt.Sprint(r.PathValue("name"), ".", sbom.Extension(kusari.ScanFormat(image.SBOM.Format))))
	http.ServeContent(w, r, "", time.Time{}, spool)
	return nil
}
