package upload

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/pull"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

var errUnreadable = errors.New("the SBOM's bytes are needed, and the credentials cannot read them")

// Check confirms the task's previous SBOM without pulling the image. Its report has either that SBOM, or the reason
// why the image has to be scanned again.
func Check(ctx context.Context, t *task.Task, paths Paths) (report.Report, error) {
	previous := t.Previous
	if !t.Check || previous == nil {
		return report.Report{}, report.UsageError("the task is not a check of a previous SBOM")
	}

	digest, moved, err := lookUp(ctx, t)
	if err != nil {
		return report.Report{}, err
	}
	if moved {
		fmt.Printf("%s has moved to %s\n", t.Image.Refs[0], digest)
		return report.Report{Outdated: &report.Outdated{TagMovedTo: digest}}, nil
	}

	confirm := confirmInOutput
	if t.Output.Type == kusari.OutputCatalog {
		confirm = confirmInCatalog
	}
	kept, err := confirm(ctx, t, paths)
	switch {
	case errors.Is(err, errUnreadable):
		fmt.Printf("%s: %v\n", previous.Location, err)
		return report.Report{Outdated: &report.Outdated{Unreadable: true}}, nil
	case err != nil:
		return report.Report{}, err
	case kept == nil:
		fmt.Printf("%s is missing or damaged, so the image must be scanned again\n", previous.Location)
		return report.Report{Outdated: &report.Outdated{Lost: true}}, nil
	}

	fmt.Printf("Kept %s\n", previous.Location)
	image := &report.Image{
		ResolvedDigest: digest,
		ManifestDigest: previous.ManifestDigest,
		Platform:       previous.Platform,
	}
	return report.Report{Image: image, Stored: &kept.Stored}, nil
}

// lookUp returns what the image resolves to now, and whether that is another image than the previous SBOM's. An image
// with a digest, or a copy, needs no lookup.
func lookUp(ctx context.Context, t *task.Task) (digest string, moved bool, err error) {
	previous := t.Previous
	if !t.UsesRegistry() {
		return previous.ResolvedDigest, false, nil
	}
	client, err := pull.ForTask(t)
	if err != nil {
		return "", false, err
	}
	digest, err = client.Resolve(ctx, t.Image)
	moved = digest != previous.ResolvedDigest
	if err != nil || !moved || previous.ResolvedDigest != previous.ManifestDigest {
		return digest, moved, err
	}

	// A pod may have reported the digest of its platform's manifest, while the tag points to the index.
	listed, err := client.IndexLists(ctx, t.Image, digest, previous.ManifestDigest)
	return digest, !listed, err
}

// confirmInCatalog returns the previous SBOM, or nil if the built-in store has lost it.
func confirmInCatalog(ctx context.Context, t *task.Task, paths Paths) (*document, error) {
	return copyToCatalog(ctx, openCatalog(t, paths), keepUnread(t.Previous))
}

// copyToCatalog returns the previous SBOM once the catalog has it. It returns nil if the catalog lacks it and its
// bytes were not read.
func copyToCatalog(ctx context.Context, catalog catalog, kept *document) (*document, error) {
	var has bool
	err := catalog.retry(ctx, func(ctx context.Context) (err error) {
		has, err = catalog.copy(ctx, kept)
		return err
	})
	if !has {
		return nil, err
	}
	return kept, nil
}

// confirmInOutput returns the previous SBOM, or nil if it is missing or damaged. It also copies the SBOM to the ref
// paths and to the catalog, where they lack it. It may fail with errUnreadable.
func confirmInOutput(ctx context.Context, t *task.Task, paths Paths) (*document, error) {
	out, err := openOutput(ctx, t, paths, t.Previous.ManifestDigest)
	if err != nil {
		return nil, err
	}
	kept, state, err := out.readPrevious(ctx)
	switch {
	case err != nil:
		return nil, err
	case state == unreadable && t.Copy:
		return out.confirmCopy(ctx)
	case state == unreadable:
		return out.confirmUnread()
	case kept == nil:
		return nil, nil
	case t.Copy:
		return copyToCatalog(ctx, out.catalog, kept)
	}

	kept.RefCollisions, err = refWriter{scanOutput: out, sbom: kept}.writeAll(ctx)
	if err != nil {
		return nil, err
	}
	out.catalog.offer(ctx, kept)
	return kept, nil
}

// confirmCopy returns the previous SBOM, which cannot be read, if the catalog already has it.
func (o *scanOutput) confirmCopy(ctx context.Context) (*document, error) {
	kept, err := copyToCatalog(ctx, o.catalog, keepUnread(o.task.Previous))
	if kept == nil && err == nil {
		return nil, errUnreadable
	}
	return kept, err
}

// confirmUnread takes the previous SBOM on trust, unless a new ref's path needs its bytes.
func (o *scanOutput) confirmUnread() (*document, error) {
	hasNewRef := slices.ContainsFunc(o.task.Image.Refs, func(ref string) bool { return !o.wasWritten(ref) })
	if hasNewRef {
		return nil, errUnreadable
	}
	fmt.Println("The credentials cannot read the output, so the SBOM is not verified")
	kept := keepUnread(o.previous)
	kept.RefCollisions = o.previous.RefCollisions[:min(len(o.previous.RefCollisions), report.MaxRefCollisions)]
	return kept, nil
}
