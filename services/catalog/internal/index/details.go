package index

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// maxDetailsSize limits the text of one SBOM's details. They can be far larger than an untrusted SBOM, in which a
// short reference stands for a dependency's whole package URL.
const maxDetailsSize = 64 << 20

// Neither constructor can fail with these options.
var (
	detailsEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	detailsDecoder, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
)

type detailsByID map[ID]*catalogapi.PackageDetails

// encodeDetails returns compressed JSON, or nil if no package has details. It leaves out those that do not fit.
func encodeDetails(ids []ID, packages map[ID]*sbom.Package) []byte {
	all := detailsByID{}
	remaining := maxDetailsSize
	for _, id := range ids {
		details := packages[id].Details
		if details != nil && sizeOf(details) <= remaining {
			remaining -= sizeOf(details)
			all[id] = details
		}
	}
	if len(all) == 0 {
		return nil
	}
	data, _ := json.Marshal(all) // It cannot fail for this type.
	return detailsEncoder.EncodeAll(data, nil)
}

func sizeOf(d *catalogapi.PackageDetails) int {
	size := len(d.Layer) + len(d.InstalledLayer) + len(d.SourceName) + len(d.SourceVersion) + len(d.LicenseExpression)
	for _, list := range [][]string{d.Paths, d.CPEs, d.DependsOn} {
		for _, text := range list {
			size += len(text) + len(`"",`)
		}
	}
	return size
}

func (x *Index) details(ctx context.Context, checksum string) (detailsByID, error) {
	compressed, err := x.db.Details(ctx, checksum)
	if len(compressed) == 0 {
		return nil, err
	}
	var all detailsByID
	data, err := detailsDecoder.DecodeAll(compressed, nil)
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		return nil, fmt.Errorf("decoding the details of %s: %w", checksum, err)
	}
	return all, nil
}
