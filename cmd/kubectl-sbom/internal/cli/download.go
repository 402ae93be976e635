package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// downloadedSBOM is an SBOM whose checksum has been verified.
type downloadedSBOM struct {
	data []byte
	// image describes the ImageScan that the SBOM belongs to.
	image catalogapi.Image
}

func (d *downloadedSBOM) format() kusari.ScanFormat { return kusari.ScanFormat(d.image.SBOM.Format) }

func (d *downloadedSBOM) packages() ([]sbom.Package, error) {
	packages, err := sbom.Packages(d.data, d.format())
	if err != nil {
		return nil, fmt.Errorf("%s is not %s: %w", d.image.SBOM.Location, d.format(), err)
	}
	return packages, nil
}

// save writes the SBOM to a file in dir that is named after the image, and returns the file's path.
func (d *downloadedSBOM) save(dir string) (string, error) {
	file := filepath.Join(dir, inventory.Filename(&d.image, d.format()))
	err := atomicfile.Write(file, func(w io.Writer) error {
		_, err := w.Write(d.data)
		return err
	})
	return file, err
}

// downloadSBOM downloads the SBOM of the image that inventory.Distinct picks from the candidates. If several scans
// have an SBOM of that image, it tries each in turn, and returns the first error if all fail.
func downloadSBOM(ctx context.Context, c *cluster.Cluster, candidates []catalogapi.Image) (*downloadedSBOM, error) {
	wanted := inventory.Distinct(candidates)[0]
	if wanted.SBOM == nil && wanted.Reason != "" {
		return nil, fmt.Errorf("%s has no SBOM: %s: %s", wanted.Name(), wanted.Reason, wanted.Message)
	}
	if wanted.SBOM == nil {
		return nil, fmt.Errorf("%s has not been scanned yet; kubectl sbom status --watch waits for it", wanted.Name())
	}

	var firstErr error
	for _, image := range withSameContent(candidates, wanted) {
		if image.SBOM == nil {
			continue
		}
		data, err := readSBOM(ctx, c, image)
		if err == nil {
			return &downloadedSBOM{data: data, image: image}, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}

func withSameContent(images []catalogapi.Image, wanted catalogapi.Image) []catalogapi.Image {
	return inventory.Filter(images, func(image catalogapi.Image) bool {
		return image.ContentKey() == wanted.ContentKey()
	})
}

// readSBOM tries the catalog first, because it can reach outputs inside the cluster. It falls back to reading a
// bucket or repository directly.
func readSBOM(ctx context.Context, c *cluster.Cluster, image catalogapi.Image) ([]byte, error) {
	data, catalogErr := readFromCatalog(ctx, c, image)
	if catalogErr == nil {
		return data, sbomreader.Verify(data, image.SBOM)
	}
	outputType, _, _ := output.SplitLocation(image.SBOM.Location)
	if outputType == kusari.OutputCatalog {
		return nil, fmt.Errorf("from the catalog, which stores it: %w", catalogErr)
	}
	if outputType == kusari.OutputPVC {
		return nil, fmt.Errorf("from the catalog, through which PVCs are read: %w", catalogErr)
	}

	data, err := readFromOutput(ctx, c, image)
	if err != nil && !errors.Is(err, sbomreader.ErrChanged) {
		return nil, fmt.Errorf("from the catalog: %w; from the output: %w", catalogErr, err)
	}
	return data, err
}

func readFromCatalog(ctx context.Context, c *cluster.Cluster, image catalogapi.Image) ([]byte, error) {
	catalog, err := c.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	if isPast(image) {
		return catalog.Get(ctx, "sboms/"+url.PathEscape(image.SBOM.Checksum)) // Its ImageScan may be gone.
	}
	return catalog.Get(ctx, "images/"+image.ID+"/sbom")
}

// readFromOutput reads an SBOM from its bucket or repository, with the credentials in its scan's Secret.
func readFromOutput(ctx context.Context, c *cluster.Cluster, image catalogapi.Image) ([]byte, error) {
	installation, err := c.Installation(ctx)
	if err != nil {
		return nil, err
	}
	opener := sbomreader.Opener{Secrets: c, Namespace: installation.Namespace}
	// If the flag is absent, every registry requires TLS.
	_ = json.Unmarshal([]byte(installation.Flag("dispatcher", "registries")), &opener.Registries)

	var scan kusari.NamespaceScan
	namespace, name, _ := strings.Cut(image.Scan, "/")
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &scan); err != nil {
		return nil, err
	}

	store, err := opener.Open(ctx, &scan, image.SBOM.Location)
	if err != nil {
		return nil, err
	}
	return sbomreader.Read(ctx, store, image.SBOM)
}
