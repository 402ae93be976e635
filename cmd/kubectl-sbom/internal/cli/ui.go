package cli

import (
	"context"
	"errors"
	"fmt"
	"html/template"
	"net"
	"net/http"
	"net/http/httputil"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

type uiOptions struct {
	port      uint16
	noBrowser bool
}

func (a *app) newUICommand() *cobra.Command {
	var opts uiOptions
	command := &cobra.Command{
		Use:   "ui",
		Short: "Open the catalog's web page, and serve it on this machine until interrupted",
		Args:  cobra.NoArgs,
		RunE: a.withCluster(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			return a.runUI(ctx, c, opts)
		}),
	}
	command.Flags().Uint16Var(&opts.port, "port", catalogapi.DefaultPort,
		"The local port; a fixed port keeps links valid, and 0 picks a free one")
	command.Flags().BoolVar(&opts.noBrowser, "no-browser", false, "Only print the address")
	return command
}

func (a *app) runUI(ctx context.Context, c *cluster.Cluster, opts uiOptions) error {
	catalog, err := c.Catalog(ctx)
	if err != nil {
		return err
	}
	// Report an unreachable catalog here, and not in the browser.
	if _, err := catalog.Get(ctx, "overview"); err != nil {
		return err
	}

	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", opts.port))
	if err != nil {
		return fmt.Errorf("%w; choose another with --port, or 0 for any", err)
	}
	address := "http://" + listener.Addr().String() + "/"
	_, _ = fmt.Fprintln(a.stdout, address)
	a.notef("Serving until interrupted.")
	if !opts.noBrowser {
		a.openBrowser(address)
	}

	server := &http.Server{Handler: newCatalogProxy(catalog), ReadHeaderTimeout: 10 * time.Second}
	stop := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stop()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func newCatalogProxy(catalog *cluster.Catalog) http.HandlerFunc {
	proxy := &httputil.ReverseProxy{
		Transport:    catalog.Transport,
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(catalog.URL) },
		ErrorHandler: showUnreachable,
	}
	return func(w http.ResponseWriter, r *http.Request) {
		// This prevents DNS rebinding, in which a web site points its host name at this port.
		if !registries.IsLoopback(r.Host) {
			http.Error(w, "Reach this port as localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}
}

var unreachablePage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>The catalog cannot be reached</title>
<main>
<h1>The catalog cannot be reached</h1>
<p>It may be restarting, so try again in a moment. If that does not help, run <code>kubectl sbom doctor</code>.</p>
<p><a href="">Try again</a></p>
<p><small>{{.}}</small></p>
</main>
`))

func showUnreachable(w http.ResponseWriter, r *http.Request, cause error) {
	if !strings.Contains(r.Header.Get("Accept"), "text/html") {
		http.Error(w, "The catalog cannot be reached: "+cause.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'")
	w.WriteHeader(http.StatusBadGateway)
	_ = unreachablePage.Execute(w, cause.Error()) // It fails only if the browser has gone.
}

func (a *app) openBrowser(address string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}

	browser := exec.Command(opener, address)
	if err := browser.Start(); err != nil {
		a.notef("Open that address in a browser.")
		return
	}
	go func() { _ = browser.Wait() }()
}
