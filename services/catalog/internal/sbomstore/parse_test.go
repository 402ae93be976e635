package sbomstore

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
)

func TestOnlyOneLargeSBOMIsParsedAtATime(t *testing.T) {
	small := contentOf("a")
	large := `{"padding":"` + strings.Repeat("x", largeSize+1<<20) + `",` + small[1:]
	synctest.Test(t, func(t *testing.T) {
		ps, parsed, proceed := newParsers(), make(chan error, maxParsers), make(chan struct{})
		start := func(content string) int {
			source := func(consume func(io.Reader) error) error { return consume(strings.NewReader(content)) }
			go func() {
				_ = ps.run(t.Context(), func(p *parser) error {
					_, err := p.parse(t.Context(), nameOf("a"), source)
					parsed <- err
					<-proceed
					return nil
				})
			}()
			synctest.Wait()
			return len(parsed)
		}
		if got := [...]int{start(large), start(large), start(small)}; got != [...]int{1, 1, 2} {
			t.Errorf("after a large, a large and a small SBOM, %v were parsed", got)
		}
		close(proceed)
		testenv.Check(t, errors.Join(<-parsed, <-parsed, <-parsed))
	})
}

func TestACancelledParserStopsAndDoesNotBlameTheSBOM(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.upload(t, "a")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	var read strings.Builder
	err := f.IndexFrom(ctx, nameOf("a"), func(consume func(io.Reader) error) error {
		return f.Files.Read(nameOf("a"), func(r io.Reader) error {
			return consume(io.TeeReader(iotest.OneByteReader(r), io.MultiWriter(&read, cancelOnWrite(cancel))))
		})
	})
	if !errors.Is(err, context.Canceled) || errors.Is(err, sbomfile.ErrInvalid) || read.Len() != 1 {
		t.Errorf("got %v after %d bytes, want only the cancellation after one", err, read.Len())
	}
	f.expectOnly(t, "a")
}

type cancelOnWrite context.CancelFunc

func (cancel cancelOnWrite) Write(data []byte) (int, error) {
	cancel()
	return len(data), nil
}

func TestACopyIsStoredAndSearchable(t *testing.T) {
	f := newFixture(t, t.TempDir())
	testenv.Check(t, f.Copy(t.Context(), nameOf("a"), strings.NewReader(contentOf("a")), output.MaxSize))
	f.expectOnly(t, "a")
	if document, ok := f.Index.Document(nameOf("a").Checksum); !ok || len(document.Packages) != 1 {
		t.Errorf("the index has %+v, want one package", document)
	}
}
