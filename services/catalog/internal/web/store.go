package web

import (
	"errors"
	"io"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/backup"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/httperror"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/ingest"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const (
	backupRoute  = "GET /api/v1/backup"
	restoreRoute = "POST /api/v1/restore"
	importRoute  = "POST /api/v1/database/import"
)

func (s *server) addStoreRoutes(mux *http.ServeMux) {
	mux.Handle("GET /api/v1/sboms/{checksum}", s.inTurn(s.downloadSlots, serveSBOMByChecksum))
	// On the loopback listener, Backups takes these first.
	mux.HandleFunc(backupRoute, refuseBackups)
	mux.HandleFunc(restoreRoute, refuseBackups)
	mux.HandleFunc(importRoute, refuseImport)
}

func refuseImport(w http.ResponseWriter, r *http.Request) {
	const message = "a database can be imported only through a port-forward: leave out --catalog"
	writeError(w, r, &httperror.Error{Status: http.StatusForbidden, Message: message})
}

func refuseBackups(w http.ResponseWriter, r *http.Request) {
	const message = "backup and restore work only through a port-forward: leave out --catalog"
	writeError(w, r, &httperror.Error{Status: http.StatusForbidden, Message: message})
}

func serveSBOMByChecksum(w http.ResponseWriter, r *http.Request, v *query.View) error {
	checksum := r.PathValue("checksum")
	return serveVerified(w, r, func(file io.Writer) (string, error) {
		format, err := v.DownloadByChecksum(r.Context(), checksum, file)
		return imageref.DigestTag(checksum) + "." + sbom.Extension(format), err
	})
}

// Backups serves backup, restore and the import of a vulnerability database, which only the loopback listener may
// offer.
type Backups struct {
	Store    *sbomstore.Store
	Ingester *ingest.Ingester
	// Import takes a vulnerability database, and writes its own errors.
	Import http.Handler
}

func (b Backups) addRoutes(others http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", others)
	mux.Handle(backupRoute, localTransfer(b.serveBackup))
	mux.Handle(restoreRoute, localTransfer(b.serveRestore))
	mux.Handle(importRoute, localTransfer(b.serveImport))
	return http.NewCrossOriginProtection().Handler(withSecurityHeaders(mux))
}

// localTransfer checks a request as the loopback listener does, and lifts the server's write timeout for it.
func localTransfer(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, err := authenticateLocal(r)
		if err == nil {
			_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // It fails only if the client has gone.
			err = handle(w, r)
		}
		if err != nil {
			writeError(w, r, err)
		}
	}
}

func (b Backups) serveImport(w http.ResponseWriter, r *http.Request) error {
	b.Import.ServeHTTP(w, r)
	return nil
}

func (b Backups) serveBackup(w http.ResponseWriter, r *http.Request) error {
	setAttachmentHeaders(w, "application/x-tar", "catalog.tar")
	if err := b.Store.Backup(r.Context(), w); err != nil {
		log.FromContext(r.Context()).Info("A backup failed", "cause", err.Error())
		panic(http.ErrAbortHandler) // The status has been sent, so only a broken connection can tell the client.
	}
	return nil
}

func (b Backups) serveRestore(w http.ResponseWriter, r *http.Request) error {
	summary, err := b.Store.Restore(r.Context(), r.Body)
	if err == nil {
		err = b.Ingester.IndexStored(r.Context())
	}
	_, _ = io.Copy(io.Discard, r.Body) // A client that is still sending would miss the response.

	switch {
	case errors.Is(err, backup.ErrInvalid):
		return &httperror.Error{Status: http.StatusBadRequest, Message: err.Error()}
	case errors.Is(err, storage.ErrFull):
		return &httperror.Error{Status: http.StatusInsufficientStorage, Message: err.Error()}
	case err != nil:
		return err
	}
	writeJSON(w, http.StatusOK, summary)
	return nil
}
