package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/release"
	"helm.sh/helm/v4/pkg/release/common"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage"
	"helm.sh/helm/v4/pkg/storage/driver"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
)

// Revision is one entry in the history of a Helm release.
type Revision = releasev1.Release

// Digest returns the digest of everything that a revision applies.
func Digest(revision *Revision) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(ManifestWithHooks(revision))))
}

// ManifestWithHooks returns a revision's manifest and hooks as one YAML stream.
func ManifestWithHooks(revision *Revision) string {
	text := revision.Manifest
	for _, hook := range revision.Hooks {
		text += "\n---\n" + hook.Manifest
	}
	return text
}

// Last returns the newest revision, or nil if the release does not exist. The release may belong to anyone.
func (r Release) Last() (*Revision, error) {
	found, err := r.storage().Last(r.Name)
	if errors.Is(err, driver.ErrReleaseNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return found.(*Revision), nil
}

// Created reports whether the composer created a revision for this instance. It returns false for nil.
func (r Release) Created(revision *Revision) bool {
	return revision != nil && revision.Labels[v1alpha1.InstanceLabel] == r.InstanceID
}

// InEffect returns the revisions whose objects may exist: last, which is the result of Last,
// and the newest successful revision if that is another one.
func (r Release) InEffect(last *Revision) ([]*Revision, error) {
	if last == nil {
		return nil, nil
	}
	if last.Info.Status == common.StatusDeployed {
		return []*Revision{last}, nil
	}

	history, err := r.storage().History(r.Name)
	if err != nil {
		return nil, err
	}
	var newest *Revision
	for _, item := range history {
		revision := item.(*Revision)
		// A failed rollback leaves the revision before it superseded.
		succeeded := revision.Info.Status == common.StatusDeployed || revision.Info.Status == common.StatusSuperseded
		if succeeded && (newest == nil || revision.Version > newest.Version) {
			newest = revision
		}
	}
	if newest == nil {
		return []*Revision{last}, nil
	}
	return []*Revision{last, newest}, nil
}

// Installed reports whether any revision has been deployed successfully. last is the result of Last.
func (r Release) Installed(last *Revision) (bool, error) {
	if last == nil {
		return false, nil
	}
	if r.TrustedDigest != "" {
		return true, nil
	}

	_, err := r.storage().Deployed(r.Name)
	if errors.Is(err, driver.ErrNoDeployedReleases) {
		return false, nil
	}
	return err == nil, err
}

// DeleteHistory deletes the release's Secrets. It runs no hooks and leaves the release's objects in place.
func (r Release) DeleteHistory() error {
	revisions, err := r.storage().History(r.Name)
	errs := []error{err}
	for _, revision := range revisions {
		_, err := r.storage().Delete(r.Name, revision.(*Revision).Version)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// failIfInterrupted marks a revision as failed if a composer died while working on it.
// Helm refuses to change a release for as long as its last revision is pending.
func (r Release) failIfInterrupted(last *Revision) error {
	if last == nil || last.Info.Status == common.StatusDeployed || last.Info.Status == common.StatusFailed {
		return nil
	}
	last.SetStatus(common.StatusFailed, "Interrupted while "+last.Info.Status.String())
	return r.storage().Update(last)
}

func (r Release) storage() *storage.Storage {
	secrets := driver.NewSecrets(r.Secrets.Secrets(r.Namespace))
	return storage.Init(sanitizingDriver{Driver: secrets, trustedDigest: r.TrustedDigest})
}

// sanitizingDriver guards against edits to the release's Secrets, which users in the instance's namespace can make.
// Helm runs the hooks that it finds in a revision, so the driver drops them unless the revision has the trusted digest.
type sanitizingDriver struct {
	driver.Driver
	trustedDigest string
}

func (d sanitizingDriver) Query(labels map[string]string) ([]release.Releaser, error) {
	found, err := d.Driver.Query(labels)
	for _, item := range found {
		revision := item.(*Revision)
		if revision.Info == nil {
			revision.Info = &releasev1.Info{}
		}
		if slices.Contains(revision.Hooks, nil) || Digest(revision) != d.trustedDigest {
			revision.Hooks = nil
		}
	}
	return found, err
}
