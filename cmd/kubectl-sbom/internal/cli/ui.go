package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"os/exec"
	"runtime"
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
		Transport: catalog.Transport,
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(catalog.URL) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "The catalog cannot be reached: "+err.Error(), http.StatusBadGateway)
		},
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
