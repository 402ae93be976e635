package layer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/stocktake-k8s/stocktake/cmd/scanner/internal/layer/layertest"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// wants is a Filter that finds no packages in executables.
type wants func(path string) bool

func (w wants) Wants(path string) bool                                    { return w(path) }
func (wants) InspectExecutable(context.Context, *io.SectionReader) string { return "" }

func newReader(t *testing.T, filter wants) *Reader {
	return &Reader{Filter: filter, Limits: DefaultLimits, Log: log.New(t.Output(), "", 0)}
}

func sourceOf(t *testing.T, entries ...string) Source {
	data := layertest.Tar(t, entries...)
	diffID, _, _ := v1.SHA256(bytes.NewReader(data))
	return Source{DiffID: diffID, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

func TestALayerThatWasInterruptedAfterItsDownloadIsNotReturned(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reader := newReader(t, func(string) bool {
		cancel()
		return false
	})
	if _, err := reader.Read(ctx, sourceOf(t, "app=1")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
}

func TestHardLinksShareTheirContentInAnEntryThatIsSavedAgain(t *testing.T) {
	const size = 100_000
	reader := newReader(t, func(path string) bool { return path != "/unforeseen" })
	source := sourceOf(t, "a="+strings.Repeat("x", size), "b => a", "c => a", "unforeseen=1")
	read := testenv.Must(reader.Read(t.Context(), source))(t)
	defer read.Close()

	entry, _, err := read.UnsavedEntry()
	testenv.Check(t, err)
	file := testenv.Must(NewTemporaryFile())(t)
	testenv.Must(io.Copy(file, entry))(t)
	loaded := testenv.Must(reader.Load(file, source))(t)
	defer loaded.Close()

	testenv.Must(loaded.Content(t.Context(), "/unforeseen"))(t)
	if _, got, err := loaded.UnsavedEntry(); err != nil || got < size || got > 2*size {
		t.Errorf("the second entry has %d bytes, want one copy of %d: %v", got, size, err)
	}
}
