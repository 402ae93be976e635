package web

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ui"
)

// responseBufferSize is for large results. The server's own buffer is so small that one would take hundreds of system
// calls.
const responseBufferSize = 64 << 10

// asJSON returns a handler that responds with the result of get.
func asJSON[T any](get func(*http.Request, *query.View) (T, error)) viewHandler {
	return func(w http.ResponseWriter, r *http.Request, v *query.View) error {
		result, err := get(r, v)
		if err != nil {
			return err
		}
		writeJSON(w, http.StatusOK, result)
		return nil
	}
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has disconnected
}

func getOverview(_ *http.Request, v *query.View) (catalogapi.Overview, error) {
	return v.Overview(), nil
}

func listImages(_ *http.Request, v *query.View) ([]catalogapi.Image, error) {
	return v.Images(), nil
}

func getImageDetail(r *http.Request, v *query.View) (catalogapi.ImageDetail, error) {
	return v.ImageDetail(r.Context(), imageID(r))
}

func parseFindRequest(r *http.Request) (catalogapi.Query, error) {
	// r.URL.Query would silently drop a malformed parameter, and the search would answer a different question.
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return catalogapi.Query{}, &httperror.Error{Status: http.StatusBadRequest, Message: err.Error()}
	}
	request, err := catalogapi.ParseQuery(values)
	if err != nil {
		return catalogapi.Query{}, &httperror.Error{Status: http.StatusBadRequest, Message: err.Error()}
	}
	return request, nil
}

func find(r *http.Request, v *query.View) (*catalogapi.FindResult, error) {
	request, err := parseFindRequest(r)
	if err != nil {
		return nil, err
	}
	return v.Find(r.Context(), request)
}

func serveFindJSON(w http.ResponseWriter, r *http.Request, v *query.View) error {
	request, err := parseFindRequest(r)
	if err != nil {
		return err
	}
	pieces, err := v.FindJSON(r.Context(), request)
	if err != nil {
		return err
	}

	w.Header().Set("Content-Type", "application/json")
	buffered := bufio.NewWriterSize(w, responseBufferSize)
	for _, piece := range pieces {
		_, _ = buffered.Write(piece) // fails only if the client has disconnected
	}
	_ = buffered.Flush()
	return nil
}

func diff(r *http.Request, v *query.View) (catalogapi.DiffResult, error) {
	return v.Diff(r.Context(), r.FormValue("from"), r.FormValue("to"))
}

func serveFindCSV(w http.ResponseWriter, r *http.Request, v *query.View) error {
	result, err := find(r, v)
	if err != nil {
		return err
	}
	setAttachmentHeaders(w, "text/csv; charset=utf-8", "packages.csv")
	_ = inventory.WriteCSV(w, result) // fails only if the client has disconnected
	return nil
}

func serveSBOM(w http.ResponseWriter, r *http.Request, v *query.View) error {
	image, err := v.Image(imageID(r))
	if err != nil {
		return err
	}
	return serveVerified(w, r, func(file io.Writer) (string, error) {
		if err := v.Download(r.Context(), image, file); err != nil {
			return "", err
		}
		return inventory.Filename(&image, kusari.ScanFormat(image.SBOM.Format)), nil
	})
}

// serveDownload is the web page's link to an SBOM, which may be one that only the history has.
func serveDownload(w http.ResponseWriter, r *http.Request, v *query.View) error {
	image, err := ui.DownloadedImage(r, v)
	if err != nil {
		return err
	}
	return serveVerified(w, r, func(file io.Writer) (string, error) {
		if err := v.DownloadKnown(r.Context(), image, file); err != nil {
			return "", err
		}
		return inventory.Filename(&image.Image, kusari.ScanFormat(image.SBOM.Format)), nil
	})
}

// serveVerified downloads an SBOM to a temporary file first, so that nothing is sent until its checksum is verified.
// Its route must take one of the downloadSlots.
func serveVerified(w http.ResponseWriter, r *http.Request, download func(io.Writer) (filename string, _ error)) error {
	file, err := os.CreateTemp("", "sbom")
	if err != nil {
		return err
	}
	defer file.Close()
	// An unlinked file stays usable while it is open, and is not left behind by a crash.
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	filename, err := download(file)
	if err != nil {
		return err
	}

	setAttachmentHeaders(w, "application/json", filename)
	http.ServeContent(w, r, "", time.Time{}, file)
	return nil
}

func serveUnknownRoute(http.ResponseWriter, *http.Request, *query.View) error {
	return &httperror.Error{Status: http.StatusNotFound, Message: "the API has no such route"}
}

func serveUnknownPage(_ http.ResponseWriter, r *http.Request, _ *query.View) error {
	return &httperror.Error{Status: http.StatusNotFound, Message: fmt.Sprintf("there is no page at %.200s", r.URL.Path)}
}

func imageID(r *http.Request) string { return r.PathValue("namespace") + "/" + r.PathValue("name") }

func setAttachmentHeaders(w http.ResponseWriter, contentType, filename string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}
