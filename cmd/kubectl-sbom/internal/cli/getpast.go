package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// imagesThatRan returns the images that a name stood for at the time in opts. If there is none, it prints the verdict
// and returns its exit code.
func (a *app) imagesThatRan(
	ctx context.Context, c *cluster.Cluster, name string, opts getOptions,
) ([]catalogapi.Image, error) {
	past, err := a.pastImages(ctx, c, catalogapi.FindingsQuery{Target: name, When: opts.when, InScope: opts.inScope})
	if err != nil {
		return nil, err
	}
	if err := a.checkAnswer(&past.Verdict, opts.when, past.Time); err != nil {
		return nil, err
	}
	if len(past.Images) > 0 {
		a.printReasons("Missing", past.Missing)
		return opts.choosePast(name, past.Images)
	}

	a.notef("There is no SBOM to print: the history has no image for %s in that time.", name)
	a.printVerdict(&past.Verdict)
	if past.Answer == catalogapi.No {
		return nil, exitNo
	}
	return nil, exitNotCertain
}

// currentOrFormerImages resolves a name from the ImageScans, and else from the history.
func (a *app) currentOrFormerImages(
	ctx context.Context, c *cluster.Cluster, name string, opts getOptions,
) ([]catalogapi.Image, error) {
	images, err := listImages(ctx, c)
	if err != nil {
		return nil, err
	}
	candidates, err := a.resolveImages(ctx, c, opts.ofScan(images), name, opts.filter)
	if !errors.Is(err, errNoScanKnows) {
		return candidates, err
	}
	if onlyOtherScansKnow := len(a.imagesNamed(c, images, name)) > 0; onlyOtherScansKnow {
		return nil, err
	}

	past, err := a.formerImages(ctx, c, name, err)
	if err != nil {
		return nil, err
	}
	return opts.choosePast(name, past.Images)
}

// choosePast applies the flags to images from the history.
func (o getOptions) choosePast(name string, images []catalogapi.Image) ([]catalogapi.Image, error) {
	images = o.filter.apply(o.ofScan(images))
	if len(images) == 0 {
		return nil, fmt.Errorf("no image of %s in the history matches --image, --platform and --scan", name)
	}
	return allInScope(images), nil
}
