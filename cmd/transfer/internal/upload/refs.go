package upload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
)

// errCollision means that a ref path belongs to another ref with the same hash.
var errCollision = errors.New("it belongs to another ref")

// refWriter copies an SBOM to the path of each of the image's refs.
type refWriter struct {
	*scanOutput
	sbom *document
	// isNew is true if this Job added the SBOM to the output.
	isNew bool
}

// writeAll returns the hashes of the refs whose paths belong to other refs.
func (w refWriter) writeAll(ctx context.Context) (collisions []string, err error) {
	owners := map[string]string{}
	for _, ref := range w.task.Image.Refs {
		ref, hash := strings.TrimSpace(ref), imageref.Hash(ref)
		err := errCollision
		if owner, taken := owners[hash]; !taken || owner == ref {
			err = w.write(ctx, ref)
		}
		switch {
		case errors.Is(err, errCollision):
			fmt.Printf("Left %s alone, which is also the name for %s: %v\n", w.location(ref), ref, err)
			collisions = append(collisions, hash)
		case err != nil:
			return nil, err
		default:
			owners[hash] = ref
		}
	}
	slices.Sort(collisions)
	collisions = slices.Compact(collisions)
	return collisions[:min(len(collisions), report.MaxRefCollisions)], nil
}

func (w refWriter) path(ref string) string { return w.task.Output.RefPath(ref, w.task.Format) }

func (w refWriter) location(ref string) string { return w.task.Output.Location(w.path(ref)) }

func (w refWriter) write(ctx context.Context, ref string) error {
	state, current, err := w.inspect(ctx, ref)
	if err != nil || current {
		return err
	}
	putErr := w.put(ctx, output.Object{
		Name:      w.path(ref),
		File:      output.FileName(ref, w.task.Format),
		Data:      w.sbom.data,
		Ref:       ref,
		Exclusive: state == missing,
	})
	if !errors.Is(putErr, output.ErrRefused) {
		return putErr
	}

	// The output forbids overwrites, or another Job was faster. Neither explains a path that is still missing.
	state, _, err = w.inspect(ctx, ref)
	switch {
	case err != nil:
		return err
	case state == missing:
		return putErr
	}
	fmt.Printf("Kept %s, which the output refused to overwrite: %v\n", w.location(ref), putErr)
	return nil
}

// inspect reports whether a ref's path is current, and so needs no write. It may fail with errCollision.
func (w refWriter) inspect(ctx context.Context, ref string) (state presence, current bool, err error) {
	name := w.path(ref)
	owner, err := w.store.Ref(ctx, name)
	if owner != "" && owner != ref {
		return present, false, errCollision
	}

	var data []byte
	// Two images may run under one ref. A check must not take the path from the one that was scanned last.
	onlyIfMissing := w.task.Check && w.wasWritten(ref)
	switch {
	case err == nil && onlyIfMissing:
		_, err = w.store.Version(ctx, name)
	case err == nil:
		data, err = output.Get(ctx, w.store, name)
	}

	state, err = w.presenceOf(name, err)
	switch {
	case err != nil, state == missing:
		return state, false, err
	case state == unreadable && w.collidedBefore(ref):
		return state, false, errCollision
	case state == unreadable:
		return state, !w.isNew && w.wasWritten(ref), nil
	}
	return state, onlyIfMissing || w.isCopy(data), nil
}

// isCopy also accepts other bytes with the same content, or two scans of one image would take turns to rewrite a path.
func (w refWriter) isCopy(data []byte) bool {
	if equal := bytes.Equal(data, w.sbom.data); equal || w.isNew {
		return equal
	}
	contentHash, err := sbom.ContentHash(data)
	return err == nil && contentHash == w.sbom.ContentHash
}

// wasWritten reports whether an earlier Job stored the previous SBOM for a ref.
func (o *scanOutput) wasWritten(ref string) bool {
	return o.previous != nil && slices.ContainsFunc(o.previous.Refs, func(written string) bool {
		return strings.TrimSpace(written) == strings.TrimSpace(ref)
	})
}

// collidedBefore reports whether the previous SBOM shows that a ref's path belongs to another ref.
func (o *scanOutput) collidedBefore(ref string) bool {
	if o.previous == nil {
		return false
	}
	hash := imageref.Hash(ref)
	hashTaken := slices.ContainsFunc(o.previous.Refs, func(other string) bool { return imageref.Hash(other) == hash })
	return slices.Contains(o.previous.RefCollisions, hash) || (hashTaken && !o.wasWritten(ref))
}
