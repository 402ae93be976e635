package instance

import (
	"context"
	"errors"
	"time"
)

// sync installs or upgrades the release if it is out of date, and then repairs drift.
func (rc *reconciliation) sync(ctx context.Context) error {
	if isGracefulPauseApplied(rc.object, rc.status) {
		return nil
	}

	var err error
	rc.lastRevision, err = rc.release.Last()
	if err != nil {
		return err
	}
	desired, err := rc.desiredInputs(ctx)
	if err != nil {
		return err
	}

	if err := rc.updateRelease(ctx, desired); err != nil {
		// If the change was rejected before Helm stored a revision, the previous revision is still in force.
		if isDeployed(rc.lastRevision, rc.status) {
			return errors.Join(err, rc.repairDrift(ctx))
		}
		return err
	}

	rc.failures.Delete(rc.key)
	rc.status.HelmChartURL = desired.Chart.URL
	return rc.repairDrift(ctx)
}

// updateRelease carries out the action that decide chooses. It returns nil if the release is then up to date.
func (rc *reconciliation) updateRelease(ctx context.Context, desired inputs) error {
	installed, err := rc.release.Installed(rc.lastRevision)
	if err != nil {
		return err
	}
	state := releaseState{
		status:       rc.status,
		lastRevision: rc.lastRevision,
		installed:    installed,
		inputsDigest: desired.digest(),
		lastFailure:  rc.lastFailure(),
	}

	next := decide(state, time.Now())
	switch next {
	case actionNone:
		return nil
	case actionBackOff:
		return rc.backOff()
	}

	if err := rc.deploy(ctx, next, desired); err != nil {
		rc.recordFailure(state.inputsDigest, err)
		return err
	}
	rc.status.InputsDigest = state.inputsDigest
	rc.status.HelmChartVersion = desired.Chart.Version
	return nil
}
