package instance

import (
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

// sync installs or upgrades the release if it is out of date, and then repairs drift.
func (rc *reconciliation) sync(ctx context.Context) error {
	if isGracefulPauseApplied(rc.object, rc.status) {
		return nil
	}

	if err := rc.findRelease(ctx); err != nil {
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

	// Neither a definition's problem nor a hold starts a backoff, because both can end without a change of the inputs.
	if rc.definition.Spec.Problem != "" {
		return reasons.InvalidSpec.Errorf("The CompositionDefinition %s is not valid. %s",
			client.ObjectKeyFromObject(rc.definition), rc.definition.Spec.Problem)
	}
	if err := rc.deploy(ctx, next, desired); err != nil {
		if reasons.Of(err) != reasons.UpgradeHeld {
			rc.recordFailure(state.inputsDigest, err)
		}
		return err
	}
	rc.status.InputsDigest = state.inputsDigest
	rc.status.HelmChartVersion = desired.Chart.Version
	return nil
}
