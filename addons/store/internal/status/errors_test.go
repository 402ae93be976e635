package status

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

func TestFromErrorChoosesAPhaseAndAReason(t *testing.T) {
	tests := []struct {
		name   string
		err    error
		phase  meta.Phase
		reason reasons.Reason
	}{
		{
			name:   "a wrapped condition error keeps its phase",
			err:    fmt.Errorf("wrapped: %w", Errorf(meta.PhaseExpired, reasons.KeyExpired, "expired")),
			phase:  meta.PhaseExpired,
			reason: reasons.KeyExpired,
		},
		{
			name:   "a condition error without a phase has failed",
			err:    reasons.InvalidSpec.Errorf("invalid"),
			phase:  meta.PhaseFailed,
			reason: reasons.InvalidSpec,
		},
		{
			name:   "no response from Garage is pending",
			err:    &admin.Error{},
			phase:  meta.PhasePending,
			reason: reasons.AdminAPIUnreachable,
		},
		{
			name:   "a server error from Garage is pending",
			err:    &admin.Error{Status: http.StatusInternalServerError},
			phase:  meta.PhasePending,
			reason: reasons.AdminAPIUnreachable,
		},
		{
			name:   "a client error from Garage has failed",
			err:    &admin.Error{Status: http.StatusBadRequest},
			phase:  meta.PhaseFailed,
			reason: reasons.AdminAPIRefused,
		},
		{
			name:   "a name that is taken has failed",
			err:    owned.NameTakenError{Kind: "Secret", Name: "app"},
			phase:  meta.PhaseFailed,
			reason: reasons.NameTaken,
		},
		{
			name:   "a request that Kubernetes rejects has failed",
			err:    apierrors.NewBadRequest("bad"),
			phase:  meta.PhaseFailed,
			reason: reasons.KubernetesRefused,
		},
		{
			name:   "any other error is pending",
			err:    errors.New("timeout"),
			phase:  meta.PhasePending,
			reason: reasons.Retrying,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			got := FromError(test.err)
			if !HasPhase(got, test.phase) || got.Reason != test.reason {
				t.Errorf("got %#v, want phase %s and reason %s", got, test.phase, test.reason)
			}
		})
	}
}
