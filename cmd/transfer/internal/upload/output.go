package upload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// scanOutput is a scan's own output, as the Job for one manifest uses it.
type scanOutput struct {
	task           *task.Task
	store          output.Store
	catalog        catalog
	manifestDigest string
	// previous is nil unless the task has a previous SBOM of this manifest.
	previous *stocktake.SBOM
}

func openOutput(ctx context.Context, t *task.Task, paths Paths, manifestDigest string) (*scanOutput, error) {
	store, err := openStore(ctx, t, paths)
	if err != nil {
		return nil, err
	}
	return &scanOutput{
		task:           t,
		store:          store,
		catalog:        openCatalog(t, paths),
		manifestDigest: manifestDigest,
		previous:       previousOf(t, manifestDigest),
	}, nil
}

// presence is the output's answer to a read. An outage is not an answer, but an error.
type presence int

const (
	present presence = iota
	missing
	// unreadable means that the credentials may not read the name, which may or may not exist.
	unreadable
)

func (o *scanOutput) presenceOf(name string, readErr error) (presence, error) {
	switch {
	case readErr == nil, errors.Is(readErr, output.ErrTooLarge):
		return present, nil
	case errors.Is(readErr, fs.ErrNotExist), errors.Is(readErr, syscall.ENOTDIR):
		return missing, nil
	case errors.Is(readErr, fs.ErrPermission), errors.Is(readErr, output.ErrUnauthorized):
		return unreadable, nil
	}
	return unreadable, fmt.Errorf("reading %s: %w", o.task.Output.Location(name), readErr)
}

// read returns the SBOM under a name. It is nil unless the name is present and holds a valid SBOM.
func (o *scanOutput) read(ctx context.Context, name string) (*document, presence, error) {
	data, readErr := output.Get(ctx, o.store, name)
	state, err := o.presenceOf(name, readErr)
	if readErr != nil {
		return nil, state, err
	}
	held, _ := parseDocument(data, o.task.Format) // What is not an SBOM is present, and equal to nothing.
	return held, state, nil
}

// readPrevious returns the previous SBOM. It is nil unless it is present and has its checksum.
func (o *scanOutput) readPrevious(ctx context.Context) (*document, presence, error) {
	if o.previous == nil {
		return nil, missing, nil
	}
	_, _, name := output.SplitLocation(o.previous.Location)
	held, state, err := o.read(ctx, name)
	if prober, ok := o.store.(output.WriteProber); ok && state == unreadable && err == nil {
		held, state, err = o.probeAndRead(ctx, prober, name)
	}
	if held == nil || held.Checksum != o.previous.Checksum {
		return nil, state, err
	}
	held.Kept = true
	return held, state, nil
}

// probeAndRead makes wrong credentials fail, so that an SBOM is not taken on trust because of them. The probe may
// create a repository that was deleted, and the name is then found missing.
func (o *scanOutput) probeAndRead(
	ctx context.Context, prober output.WriteProber, name string,
) (*document, presence, error) {
	_, err := o.store.Version(ctx, name)
	if !errors.Is(err, output.ErrUnauthorized) {
		return nil, unreadable, nil
	}
	if err := prober.ProbeWrite(ctx); err != nil {
		return nil, unreadable, fmt.Errorf("the credentials can neither read nor write %s: %w", o.task.Output.Root, err)
	}
	return o.read(ctx, name)
}

// keepOrAdd returns a stored SBOM with the same content as scanned. If it finds none, it stores and returns scanned.
func (o *scanOutput) keepOrAdd(ctx context.Context, scanned *document) (*document, error) {
	previous, state, err := o.readPrevious(ctx)
	switch {
	case err != nil:
		return nil, err
	case sameContent(previous, scanned):
		return previous, nil
	case state == unreadable && o.mayKeepUnread(ctx, scanned):
		return keepUnread(o.previous), nil
	}

	first, state, err := o.read(ctx, o.task.DigestPath(o.manifestDigest))
	if state == missing && previous == nil && o.task.Image.Digest != "" {
		first, err = o.createDigestPath(ctx, scanned)
	}
	if err != nil {
		return nil, err
	}
	stored := scanned
	if sameContent(first, scanned) {
		stored = first
	}
	// Jobs for two digests of one manifest may both find the digest path missing. Only a PVC is sure to refuse the
	// second write, so elsewhere that path must not become a location.
	if stored == first && o.task.Output.Type == kusari.OutputPVC {
		return stored, nil
	}
	stored.Revision = true
	return stored, o.addRevision(ctx, stored)
}

func sameContent(held, scanned *document) bool {
	return held != nil && held.ContentHash == scanned.ContentHash
}

// mayKeepUnread is false if the catalog lacks the previous SBOM and takes the new one, because only a new revision can
// then be searched.
func (o *scanOutput) mayKeepUnread(ctx context.Context, scanned *document) bool {
	if o.previous.ContentHash != scanned.ContentHash || o.task.Requested {
		return false
	}
	return !o.catalog.lacks(ctx, o.previous.Checksum) || !o.catalog.offer(ctx, scanned)
}

// createDigestPath returns what the digest path holds afterwards. Another Job may have written it first.
func (o *scanOutput) createDigestPath(ctx context.Context, scanned *document) (*document, error) {
	name := o.task.DigestPath(o.manifestDigest)
	err := o.put(ctx, output.Object{Name: name, File: o.task.OutFile(), Data: scanned.data, Exclusive: true})
	if !errors.Is(err, output.ErrRefused) {
		return scanned, err
	}
	held, _, err := o.read(ctx, name)
	return held, err
}

// addRevision writes a name that includes the checksum, so all that it can replace is a damaged copy.
func (o *scanOutput) addRevision(ctx context.Context, sbom *document) error {
	name := o.task.Output.RevisionPath(o.task.Owner, o.manifestDigest, sbom.Checksum, o.task.Format)
	held, _, err := o.read(ctx, name)
	if err != nil || held != nil && held.Checksum == sbom.Checksum {
		return err
	}
	return o.put(ctx, output.Object{Name: name, File: o.task.OutFile(), Data: sbom.data})
}

func (o *scanOutput) put(ctx context.Context, object output.Object) error {
	if err := o.store.Put(ctx, object); err != nil {
		return fmt.Errorf("storing %s: %w", o.task.Output.Location(object.Name), err)
	}
	return nil
}
