package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/vuln/dbarchive"
)

// source is a place where databases are published.
type source interface {
	// String names it, without any credential.
	fmt.Stringer
	// host is the only host that gets a basic-auth Secret.
	host() string
	// latest describes its current archive.
	latest(ctx context.Context, client *http.Client, credentials keyring.Keyring) (offer, error)
}

// offer is an archive that has not been downloaded yet.
type offer struct {
	dbarchive.Archive
	// built is zero unless the source tells it.
	built time.Time
	// warning is a problem that does not keep the archive from being used.
	warning error
	// read passes the archive to consume.
	read func(ctx context.Context, consume func(io.Reader) error) error
}

// readCredentials reads a mounted Secret. It is called for each update, because kubelet replaces the files.
func readCredentials(dir, host string) (keyring.Keyring, error) {
	if dir == "" {
		return nil, nil
	}
	data := map[string][]byte{}
	for _, key := range []string{".dockerconfigjson", ".dockercfg", "username", "password"} {
		value, err := os.ReadFile(filepath.Join(dir, key))
		switch {
		case err == nil:
			data[key] = value
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}

	if password, ok := data["password"]; ok {
		line := func(value []byte) string { return strings.TrimRight(string(value), "\r\n") }
		return keyring.Keyring{{Scope: host, Username: line(data["username"]), Password: line(password)}}, nil
	}
	if data[".dockerconfigjson"] == nil && data[".dockercfg"] == nil {
		return nil, errors.New("it is missing, or has neither the key .dockerconfigjson nor the key password")
	}
	return keyring.FromSecret(data)
}
