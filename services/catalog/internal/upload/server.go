// Package upload serves the protocol of package catalogupload, by which Jobs store their SBOMs in the catalog.
//
// A request's token says what it may do (routes.go). Package sbomstore checks and stores what it sends. An upload says
// nothing about which image an SBOM describes: package ingest takes that from the ImageScan.
//
// The matcher (matcher.go) and the Jobs' cache (cache.go) use the same port, with tokens of their own.
package upload

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/jobcache"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomstore"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const (
	requestTimeout = 5 * time.Minute
	// drainTimeout is how long a refused request's body is still read.
	drainTimeout  = 2 * time.Second
	maxHeaderSize = 16 << 10
)

var (
	errUnauthorized = errors.New("the Job's token is not valid")
	errForbidden    = errors.New("the Job's token does not allow it")
	errBusy         = errors.New("the Job's earlier requests have not finished")
)

// Options holds what the server needs.
type Options struct {
	Store *sbomstore.Store
	// Secrets reads from the API server, where Secret is the dispatcher's Secret.
	Secrets client.Reader
	Secret  client.ObjectKey
	Clock   clock.PassiveClock
	Log     logr.Logger
	// MaxSBOMSize is the size of the largest SBOM to accept, in bytes.
	MaxSBOMSize int64
	// Manifests and Blobs are the Jobs' caches. Either may be nil.
	Manifests, Blobs *jobcache.Cache
	// Matcher, if set, serves the routes below matchapi.Prefix. It gets only requests with the matcher's token.
	Matcher http.Handler
}

type server struct {
	store       *sbomstore.Store
	secret      *secretCache
	maxSBOMSize int64
	slots       *slots
}

// NewServer returns a server that speaks TLS on the listener.
func NewServer(listener net.Listener, options Options) *manager.Server {
	s := &server{
		store:       options.Store,
		secret:      &secretCache{reader: options.Secrets, name: options.Secret, clock: options.Clock},
		maxSBOMSize: options.MaxSBOMSize,
		slots:       &slots{all: semaphore.NewWeighted(maxRequests), byToken: map[string]int{}},
	}
	const sbomPath = catalogupload.SBOMsPath + "{checksum}"
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+catalogupload.ReadyPath, s.ready)
	mux.Handle("HEAD "+sbomPath, s.withToken(s.has))
	mux.Handle("PUT "+sbomPath, s.withToken(s.putSBOM))
	mux.Handle("PUT "+sbomPath+catalogupload.RecordSuffix, s.withToken(s.putRecord))
	running, shutDown := context.WithCancel(context.Background())
	mux.Handle(matchapi.Prefix, s.withMatcherToken(running, options.Matcher))
	manifests := cacheRoutes{
		Cache: options.Manifests, label: "manifests", volume: options.Store.Files, secret: s.secret, running: running,
	}
	blobs := cacheRoutes{Cache: options.Blobs, label: "blobs", secret: s.secret, running: running}
	manifests.register(mux, catalogupload.ManifestsPath)
	blobs.register(mux, catalogupload.BlobsPath)

	tlsConfig := &tls.Config{GetCertificate: s.secret.certificate, MinVersion: tls.VersionTLS13}
	server := &manager.Server{
		Name:            "upload",
		Listener:        tls.NewListener(listener, tlsConfig),
		ShutdownTimeout: new(5 * time.Second),
		Server: &http.Server{
			Handler:           mux,
			MaxHeaderBytes:    maxHeaderSize,
			ReadHeaderTimeout: 10 * time.Second,
			ReadTimeout:       requestTimeout,
			WriteTimeout:      2 * requestTimeout,
			IdleTimeout:       time.Minute,
			ErrorLog:          slog.NewLogLogger(logr.ToSlogHandler(options.Log), slog.LevelInfo),
		},
	}
	server.Server.RegisterOnShutdown(shutDown)
	return server
}

// request is a request whose token has been verified.
type request struct {
	*http.Request
	grant    catalogupload.Grant
	tokenID  string
	checksum string
}

func (s *server) withToken(handle func(request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		verified, err := s.authenticate(r)
		if err == nil {
			err = handle(verified)
		}
		respond(w, r, err)
	}
}

func (s *server) authenticate(r *http.Request) (request, error) {
	current, err := s.secret.get(r.Context())
	if err != nil {
		return request{}, err
	}
	token := bearerToken(r)
	grant, err := catalogupload.Verify(token, current.signingKey)
	if err != nil {
		return request{}, fmt.Errorf("%w: %w", errUnauthorized, err)
	}
	// The signature is left out of the ID, because base64 can spell the same one in several ways.
	sum := sha256.Sum256([]byte(token[:strings.LastIndex(token, ".")]))
	return request{Request: r, grant: grant, tokenID: hex.EncodeToString(sum[:16]), checksum: r.PathValue("checksum")}, nil
}

func bearerToken(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// respond answers a failure at once, and then reads the rest of the body for a moment. Closing a connection with
// unread data resets it, and the client would take that for an outage.
func respond(w http.ResponseWriter, r *http.Request, err error) {
	if err == nil {
		return
	}
	// The controller's calls fail only if the client has gone.
	controller := http.NewResponseController(w)
	_ = controller.EnableFullDuplex()
	w.Header().Set("Connection", "close")
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(err.Error())))
	w.WriteHeader(statusOf(err))
	_, _ = io.WriteString(w, err.Error())
	_ = controller.Flush()
	_ = controller.SetReadDeadline(time.Now().Add(drainTimeout))
	_, _ = io.Copy(io.Discard, r.Body)
}

// statusOf returns a status of 500 or more for a failure that a retry may cure.
func statusOf(err error) int {
	switch {
	case errors.Is(err, storage.ErrFull):
		return http.StatusInsufficientStorage
	case errors.Is(err, errUnauthorized), errors.Is(err, errNotMatcher):
		return http.StatusUnauthorized
	case errors.Is(err, errForbidden), errors.Is(err, sbomstore.ErrTooManyUploads):
		return http.StatusForbidden
	case errors.Is(err, output.ErrTooLarge), errors.Is(err, jobcache.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, sbomfile.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, sbomfile.ErrMissing):
		return http.StatusNotFound
	}
	return http.StatusServiceUnavailable
}
