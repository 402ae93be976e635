package track

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Limits bound how long Jobs wait, and how many stay.
type Limits struct {
	StartTimeout time.Duration
	History      int
	// Crowded reports whether an image is waiting for a slot.
	Crowded func() bool
}

// Setup adds the controller.
func Setup(a *service.Service, limits Limits) error {
	return app.Controller[types.UID](a.App, "track", 2).
		Watches(&batchv1.Job{}, scanindex.Enqueue()).
		Watches(&corev1.Pod{}, scanindex.Enqueue()).
		Watches(&stocktake.ImageScan{}, scanindex.Enqueue()).
		WatchesRawSource(a.Bus.Source()).
		Complete(&reconciler{
			Limits: limits, client: a.Manager.GetClient(), live: a.Manager.GetAPIReader(), bus: a.Bus, clock: clock.RealClock{},
		})
}
