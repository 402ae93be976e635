package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// diffSide lists the entries of one digest, from several scans, periods or platforms. The first is preferred.
type diffSide []catalogapi.Image

// diffPair is two images to compare. One side is empty if the container was added or removed.
type diffPair struct {
	// container is "" unless the pair is one of a workload's.
	container string
	from, to  diffSide
	// noEarlier is true if from is to, because there was nothing to compare it with.
	noEarlier bool
}

// onOnePlatform narrows each side to one platform, and to the same one if they share any.
func (p diffPair) onOnePlatform() diffPair {
	for _, to := range p.to {
		if i := slices.IndexFunc(p.from, func(from catalogapi.Image) bool { return from.Platform == to.Platform }); i >= 0 {
			p.from, p.to = withSameContent(p.from, p.from[i]), withSameContent(p.to, to)
			return p
		}
	}
	for _, side := range []*diffSide{&p.from, &p.to} {
		if len(*side) > 0 {
			*side = withSameContent(*side, (*side)[0])
		}
	}
	return p
}

// compareAll fills in the output. One container's failure does not hide the changes of the others.
func (d *differ) compareAll(ctx context.Context, pairs []diffPair) error {
	d.output.Changes = []containerChange{}
	for _, pair := range pairs {
		compared, changes, err := d.compare(ctx, pair.onOnePlatform())
		if err != nil && len(pairs) == 1 {
			return err
		}
		if err != nil {
			d.notef("error: %s%v", containerPrefix(pair.container), err)
			compared.Error = err.Error()
		}

		for _, change := range changes {
			d.output.Changes = append(d.output.Changes, containerChange{Change: change, Container: pair.container})
		}
		if len(pairs) == 1 {
			d.output.From, d.output.To = compared.From, compared.To
		}
		if pair.container != "" {
			d.output.Containers = append(d.output.Containers, compared)
		}
	}
	return nil
}

// compare says which images it compares, if the history chose either.
func (d *differ) compare(ctx context.Context, pair diffPair) (comparedImages, []catalogapi.Change, error) {
	compared := comparedImages{Container: pair.container, From: pair.from.first(), To: pair.to.first()}
	if pair.noEarlier {
		return compared, nil, nil
	}
	if slices.ContainsFunc(slices.Concat(pair.from, pair.to), isPast) {
		d.notef("%s%s", containerPrefix(pair.container), compared.describe())
		if compared.haveOneDigest() {
			return compared, nil, nil
		}
	}

	from, err := d.loadPackages(ctx, pair.from, compared.From)
	if err != nil {
		return compared, nil, err
	}
	to, err := d.loadPackages(ctx, pair.to, compared.To)
	if err != nil {
		return compared, nil, err
	}
	return compared, sbom.Diff(from, to), nil
}

// first returns a copy of the preferred entry, or nil if there is none.
func (s diffSide) first() *catalogapi.Image {
	if len(s) == 0 {
		return nil
	}
	return new(s[0])
}

// loadPackages downloads and parses a side's SBOM, and sets used to the entry that had it. An empty side has none.
func (d *differ) loadPackages(ctx context.Context, side diffSide, used *catalogapi.Image) ([]sbom.Package, error) {
	if len(side) == 0 {
		return nil, nil
	}
	downloaded, err := downloadSBOM(ctx, d.cluster, side)
	if err != nil {
		return nil, err
	}
	*used = downloaded.image
	return downloaded.packages()
}

func containerPrefix(container string) string {
	if container == "" {
		return ""
	}
	return fmt.Sprintf("Container %s: ", container)
}
