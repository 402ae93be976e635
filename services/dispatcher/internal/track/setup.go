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

// Options configure the controller.
type Options struct {
	// StartTimeout is how long a Job may wait for a container to start.
	StartTimeout time.Duration
	// History is how many finished Jobs are kept for each scan.
	History int
	// ImagesWaiting reports whether an image is waiting for a free slot.
	ImagesWaiting func() bool
}

// Setup adds the controller to the manager.
func Setup(svc *service.Service, options Options) error {
	return app.Controller[types.UID](svc.App, "track", 2).
		Watches(&batchv1.Job{}, scanindex.Enqueue()).
		Watches(&corev1.Pod{}, scanindex.Enqueue()).
		Watches(&stocktake.ImageScan{}, scanindex.Enqueue()).
		WatchesRawSource(svc.Bus.Source()).
		Complete(&reconciler{
			options:   options,
			client:    svc.Manager.GetClient(),
			apiReader: svc.Manager.GetAPIReader(),
			bus:       svc.Bus,
			clock:     clock.RealClock{},
		})
}
