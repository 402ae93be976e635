package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Catalog is a way to the catalog.
type Catalog struct {
	URL       *url.URL
	Transport http.RoundTripper
}

// Catalog returns the exposed one that the flags name, or else one behind a port-forward.
func (c *Cluster) Catalog(ctx context.Context) (*Catalog, error) {
	if c.flags.catalog != "" {
		return c.exposedCatalog()
	}
	installation, err := c.Installation(ctx)
	if err != nil {
		return nil, err
	} else if installation.Service("catalog") == nil {
		return nil, errors.New("the catalog is not installed: set the chart's catalog.enabled to true")
	}
	return &Catalog{URL: &url.URL{Scheme: "http", Host: "localhost"}, Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return c.dial(ctx, "catalog", catalogapi.DefaultPort)
		},
		IdleConnTimeout: time.Minute,
	}}, nil
}

func (c *Cluster) exposedCatalog() (*Catalog, error) {
	address, err := url.Parse(strings.TrimRight(c.flags.catalog, "/"))
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("--catalog is %q: give a URL, such as https://sboms.example", c.flags.catalog)
	} else if c.config.Impersonate.UserName != "" {
		return nil, errors.New("an exposed catalog goes by the token alone, and would ignore --as: use --token")
	}
	transport, err := rest.HTTPWrappersForConfig(c.config, http.DefaultTransport)
	return &Catalog{URL: address, Transport: transport}, err
}

// Get returns the body of a path below /api/v1/.
func (c *Catalog) Get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.URL.String()+"/api/v1/"+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := c.Transport.RoundTrip(request) // a redirect would take the token along
	if err != nil {
		return nil, fmt.Errorf("reaching the catalog: %w", err)
	}
	defer response.Body.Close()
	body, err := output.ReadAll(response.Body, output.MaxSize)
	if err != nil || response.StatusCode == http.StatusOK {
		return body, err
	}
	refusal := catalogapi.ErrorResponse{Error: "the catalog answered " + response.Status}
	_ = json.Unmarshal(body, &refusal) // a proxy's answer leaves that as it is
	if response.StatusCode == http.StatusUnauthorized {
		refusal.Error += "; if your kubeconfig has none, pass --token"
	}
	return nil, errors.New(refusal.Error)
}

// Ask returns the catalog's answer at a path below /api/v1/.
func Ask[T any](ctx context.Context, c *Cluster, path string) (answer T, err error) {
	catalog, err := c.Catalog(ctx)
	if err != nil {
		return answer, err
	}
	body, err := catalog.Get(ctx, path)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}
