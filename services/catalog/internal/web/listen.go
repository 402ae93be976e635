// Package web serves the catalog's API and its pages.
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

// Listeners are the addresses to serve at.
type Listeners struct {
	// Local asks for no login: only a port-forward reaches it, and Kubernetes has checked that.
	Local string
	// Exposed, if it is set, asks for a token. TLSDir holds its certificate, if it has one.
	Exposed, TLSDir string
}

// Setup adds the servers.
func Setup(a *app.App, catalog *query.Catalog, at Listeners) error {
	if !registries.IsLoopback(at.Local) {
		return fmt.Errorf("--listen is %q: it asks for no login, so use a loopback address, and --expose for any other", at.Local)
	}
	add := func(address string, identify identifier, config *tls.Config) error {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		if config != nil {
			listener = tls.NewListener(listener, config)
		}
		return a.Manager.Add(&manager.Server{Name: address, Listener: listener, ShutdownTimeout: new(5 * time.Second), Server: &http.Server{
			Handler: newHandler(catalog, identify), ReadHeaderTimeout: 10 * time.Second, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
			ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(a.Manager.GetLogger()), slog.LevelInfo),
		}})
	}
	if err := add(at.Local, local, nil); err != nil || at.Exposed == "" {
		return err
	}
	tokens := newTokens(a.Manager.GetClient())
	if at.TLSDir == "" {
		return add(at.Exposed, tokens.identify, nil)
	}
	certificate, err := certwatcher.New(filepath.Join(at.TLSDir, "tls.crt"), filepath.Join(at.TLSDir, "tls.key"))
	if err != nil {
		return fmt.Errorf("--tls-dir: %w", err)
	}
	return errors.Join(a.Manager.Add(certificate), add(at.Exposed, tokens.identify, &tls.Config{GetCertificate: certificate.GetCertificate, MinVersion: tls.VersionTLS12}))
}
