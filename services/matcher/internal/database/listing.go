package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	v6 "github.com/anchore/grype/grype/db/v6"
	"github.com/anchore/grype/grype/db/v6/distribution"

	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
)

const maxListingSize = 1 << 20

// listing is a web server with Grype's latest.json, and the archive that it names.
type listing struct {
	name string
	url  url.URL
}

// newListing reads a URL as Grype does: it names the listing itself, or the directory above the one for each schema.
func newListing(address *url.URL) listing {
	l := listing{name: (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String(), url: *address}
	if !strings.HasSuffix(address.Path, ".json") {
		l.url = *address.JoinPath(fmt.Sprint("v", v6.ModelVersion), distribution.LatestFileName)
	}
	return l
}

func (l listing) String() string { return l.name }

func (l listing) host() string { return l.url.Host }

func (l listing) latest(ctx context.Context, client *http.Client, credentials keyring.Keyring) (offer, error) {
	var document *distribution.LatestDocument
	err := get(ctx, client, l.url, credentials, func(body io.Reader) (err error) {
		document, err = distribution.NewLatestFromReader(io.LimitReader(body, maxListingSize))
		return err
	})
	if err == nil {
		err = checkListing(document)
	}
	if err != nil {
		return offer{}, fmt.Errorf("reading %s: %w", path.Base(l.url.Path), err)
	}

	// The archive is on the same host whatever the listing says, and gets the same query, which may be a signature.
	address := l.url
	address.Path, address.RawPath = path.Join("/", path.Dir(l.url.Path), document.Path), ""
	found := offer{
		Archive: dbarchive.Archive{Checksum: document.Checksum, Source: l.name},
		built:   document.Built.Time,
		read: func(ctx context.Context, consume func(io.Reader) error) error {
			return get(ctx, client, address, credentials, consume)
		},
	}
	if document.Status == distribution.StatusDeprecated || document.Status == distribution.StatusEndOfLife {
		found.warning = fmt.Errorf("its databases of schema %d are marked %q, and may get no more updates: "+
			"upgrade Stocktake", v6.ModelVersion, document.Status)
	}
	return found, nil
}

func checkListing(document *distribution.LatestDocument) error {
	switch {
	case document == nil || document.Path == "":
		return errors.New("it names no archive")
	case document.SchemaVersion.Model != v6.ModelVersion:
		return wrongSchema(document.SchemaVersion.Model)
	case !dbarchive.IsChecksum(document.Checksum):
		return errors.New("it has no SHA-256 checksum for the archive")
	}
	return nil
}

// get passes a file to consume. It uses the first of the credentials that matches the address.
func get(
	ctx context.Context, client *http.Client, address url.URL, credentials keyring.Keyring, consume func(io.Reader) error,
) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	matching := credentials.For(path.Join(address.Host, address.Path))
	if len(matching) > 0 {
		request.SetBasicAuth(matching[0].Username, matching[0].Password)
	}

	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// After a redirect, its URL could be signed in any part.
		return errors.New(redact.Secrets(failure.Err.Error(), address.RawQuery))
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()

	switch code := response.StatusCode; {
	case code == http.StatusUnauthorized && len(matching) == 0:
		return fmt.Errorf("the server wants credentials, and matcher.database.secretName has none for %s", address.Host)
	case code != http.StatusOK:
		return fmt.Errorf("the server answered %d %s", code, http.StatusText(code))
	case response.ContentLength > dbarchive.MaxSize:
		return dbarchive.ErrTooLarge
	}
	return consume(response.Body)
}
