package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/manifest"
	"github.com/stocktake-k8s/stocktake/internal/vuln/openvex"
	"github.com/stocktake-k8s/stocktake/internal/vuln/osv"
)

// openInput opens a file, or standard input for "-". It reads that through a pipe, because a read of standard input
// itself cannot be interrupted.
func openInput(ctx context.Context, name string, stdin io.Reader) (io.ReadCloser, error) {
	if name != "-" {
		return os.Open(name)
	}

	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { _ = writer.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, stdin)
		_ = writer.CloseWithError(err)
	}()
	return reader, nil
}

// documentKind describes a file that holds one YAML document or JSON value.
type documentKind struct {
	name    string
	maxSize int64
	split   func(io.Reader) ([]json.RawMessage, error)
}

var (
	osvRecord   = documentKind{name: "OSV record", maxSize: osv.MaxSize, split: manifest.LiteralDocuments}
	vexDocument = documentKind{name: "OpenVEX document", maxSize: openvex.MaxSize, split: manifest.Documents}
)

// readDocument returns the only document of a file or "-", as JSON.
func (a *app) readDocument(ctx context.Context, name string, kind documentKind) ([]byte, error) {
	what, limit := kind.name, kind.maxSize
	input, err := openInput(ctx, name, a.stdin)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	data, err := io.ReadAll(io.LimitReader(input, limit+1))
	if err != nil {
		return nil, err
	}

	if name == "-" {
		name = "standard input"
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is over the limit of %s for an %s", name, humanize.IBytes(uint64(limit)), what)
	}
	documents, err := kind.split(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s is neither JSON nor YAML: %s", name, collapseSpaces(err.Error()))
	}

	documents = slices.DeleteFunc(documents, func(document json.RawMessage) bool { return string(document) == "null" })
	switch {
	case len(documents) > 1:
		return nil, fmt.Errorf("%s holds %d documents: give one %s", name, len(documents), what)
	case len(documents) == 0 || documents[0][0] == '"':
		// Any text, such as a web page, is a YAML string.
		return nil, fmt.Errorf("%s holds no %s: give one as JSON or YAML", name, what)
	}
	return documents[0], nil
}
