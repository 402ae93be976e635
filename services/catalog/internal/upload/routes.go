package upload

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/sbomfile"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

func (s *server) ready(w http.ResponseWriter, r *http.Request) { respond(w, r, s.store.Files.Ready()) }

func (s *server) has(r request) error {
	if r.checksum != r.grant.Previous {
		return fmt.Errorf("%w: a Job may ask only about its image's previous SBOM", errForbidden)
	}
	return s.slots.run(r, func() error {
		_, err := s.store.Verify(r.checksum)
		return err
	})
}

func (s *server) putSBOM(r request) error {
	if r.grant.Check && r.checksum != r.grant.Previous {
		return fmt.Errorf("%w: a check may store only its image's previous SBOM", errForbidden)
	}
	if sbom.Extension(r.grant.Format) == "" {
		return fmt.Errorf("%w: its format is not %s", errForbidden, sbom.Formats)
	}

	name := sbomfile.Name{Checksum: r.checksum, Format: r.grant.Format}
	by := storage.Upload{TokenID: r.tokenID, Scan: r.grant.Scan}
	return s.receive(r, func() error { return s.store.Upload(r.Context(), name, by, r.Body, s.maxSBOMSize) })
}

func (s *server) putRecord(r request) error {
	uploaded, err := s.store.WasUploadedWith(r.Context(), r.tokenID, r.checksum)
	if err != nil {
		return err
	}
	if r.grant.Check || (!uploaded && r.checksum != r.grant.Previous) {
		return fmt.Errorf("%w: a Job may store only the record of the image that it has scanned", errForbidden)
	}
	return s.receive(r, func() error { return s.store.UploadRecord(r.Context(), r.checksum, r.Body, s.maxSBOMSize) })
}

// receive refuses a body that is known to be too large before any of it is read.
func (s *server) receive(r request, store func() error) error {
	err := output.TooLarge(s.maxSBOMSize)
	if r.ContentLength <= s.maxSBOMSize {
		err = s.slots.run(r, store)
	}
	if errors.Is(err, output.ErrTooLarge) {
		return fmt.Errorf("%w: see the chart's catalog.maxSBOMSize", err)
	}
	return err
}
