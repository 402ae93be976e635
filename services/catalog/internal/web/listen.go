// Package web serves the catalog over HTTP: a JSON and CSV API below /api/v1/, which kubectl sbom calls, and HTML pages
// for browsers.
//
// Each request is authenticated (auth.go), and gets a query.View of what its caller may see (permissions.go).
// The route then queries that view, and writes the result as a type of pkg/catalogapi (api.go), or has package ui
// render a page.
package web

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/query"
)

// Listeners holds the addresses to serve on.
type Listeners struct {
	// Local is a loopback address that needs no authentication. Only a port-forward can reach it, and the API server
	// has authorized that.
	Local string
	// Exposed, if set, is an address that needs a Kubernetes bearer token.
	Exposed string
	// TLSDir, if set, contains the tls.crt and tls.key for Exposed.
	TLSDir string
}

// Setup adds an HTTP server for each listener to the manager.
func Setup(a *app.App, catalog *query.Catalog, backups Backups, listeners Listeners) error {
	if !registries.IsLoopback(listeners.Local) {
		return fmt.Errorf("--listen is %q: it has no authentication, so use a loopback address, "+
			"and --expose for any other", listeners.Local)
	}
	local := backups.addRoutes(newHandler(catalog, authenticateLocal))
	if err := addServer(a.Manager, listeners.Local, local, nil); err != nil {
		return err
	}
	if listeners.Exposed == "" {
		return nil
	}

	handler := newHandler(catalog, newTokenAuthenticator(a.Manager.GetClient()).authenticate)
	if listeners.TLSDir == "" {
		return addServer(a.Manager, listeners.Exposed, handler, nil)
	}

	watcher, err := certwatcher.New(filepath.Join(listeners.TLSDir, "tls.crt"), filepath.Join(listeners.TLSDir, "tls.key"))
	if err != nil {
		return fmt.Errorf("--tls-dir: %w", err)
	}
	tlsConfig := &tls.Config{GetCertificate: watcher.GetCertificate, MinVersion: tls.VersionTLS12}
	return errors.Join(a.Manager.Add(watcher), addServer(a.Manager, listeners.Exposed, handler, tlsConfig))
}

// addServer serves plain HTTP if tlsConfig is nil.
func addServer(mgr manager.Manager, address string, handler http.Handler, tlsConfig *tls.Config) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	if tlsConfig != nil {
		listener = tls.NewListener(listener, tlsConfig)
	}

	return mgr.Add(&manager.Server{
		Name:            address,
		Listener:        listener,
		ShutdownTimeout: new(5 * time.Second),
		Server: &http.Server{
			Handler:           handler,
			ReadHeaderTimeout: 10 * time.Second,
			WriteTimeout:      writeTimeout,
			IdleTimeout:       2 * time.Minute,
			ErrorLog:          slog.NewLogLogger(logr.ToSlogHandler(mgr.GetLogger()), slog.LevelInfo),
		},
	})
}
