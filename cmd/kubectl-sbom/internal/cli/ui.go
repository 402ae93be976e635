package cli

import (
	"context"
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
)

func (a *app) ui() *cobra.Command {
	var (
		port      uint16
		noBrowser bool
	)
	command := &cobra.Command{
		Use:   "ui",
		Short: "Open the catalog's web page, and serve it on this machine until interrupted",
		Args:  cobra.NoArgs,
		RunE: a.connected(func(ctx context.Context, c *cluster.Cluster, _ []string) error {
			catalog, err := c.Catalog(ctx)
			if err == nil {
				_, err = catalog.Get(ctx, "overview")
			}
			if err != nil {
				return err
			}
			listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
			if err != nil {
				return fmt.Errorf("%w; choose another with --port, or 0 for any", err)
			}
			address := "http://" + listener.Addr().String() + "/"
			_, _ = fmt.Fprintln(a.out, address)
			if a.note("Serving until interrupted."); !noBrowser {
				a.open(address)
			}
			server := &http.Server{Handler: proxy(catalog), ReadHeaderTimeout: 10 * time.Second}
			defer context.AfterFunc(ctx, func() { _ = server.Close() })()
			if err := server.Serve(listener); ctx.Err() == nil {
				return err
			}
			return nil
		}),
	}
	command.Flags().Uint16Var(&port, "port", 8090, "The local port, which keeps links valid from one time to the next; 0 is any")
	command.Flags().BoolVar(&noBrowser, "no-browser", false, "Only print the address")
	return command
}

func proxy(catalog *cluster.Catalog) http.HandlerFunc {
	forward := &httputil.ReverseProxy{
		Transport: catalog.Transport,
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(catalog.URL) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, "The catalog cannot be reached: "+err.Error(), http.StatusBadGateway)
		},
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if !registries.IsLoopback(r.Host) { // a web page could point its own name at this port
			http.Error(w, "Reach this port as localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	}
}

func (a *app) open(address string) {
	browser := exec.Command("xdg-open", address)
	if runtime.GOOS == "darwin" {
		browser = exec.Command("open", address)
	}
	if err := browser.Start(); err != nil {
		a.note("Open that address in a browser.")
		return
	}
	go func() { _ = browser.Wait() }()
}
