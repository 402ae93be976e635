package track

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/internal/byscan"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Limits bound how long Jobs wait, and how many stay.
type Limits struct {
	StartTimeout time.Duration
	History      int
	// Crowded reports whether an image is waiting for a slot.
	Crowded func() bool
}

// Cache watches only our own Jobs, pods and Secrets, and drops what the dispatcher does not read.
func Cache(config app.Config) map[client.Object]cache.ByObject {
	ours, _ := labels.Parse(stocktake.ScanUIDLabel) // a constant
	narrow := func() cache.ByObject {
		return cache.ByObject{Namespaces: map[string]cache.Config{config.Namespace: {}}, Label: ours, Transform: trim}
	}
	return map[client.Object]cache.ByObject{&batchv1.Job{}: narrow(), &corev1.Pod{}: narrow(), &corev1.Secret{}: narrow(), &stocktake.ImageScan{}: {Transform: trim}}
}

func trim(item any) (any, error) {
	switch object := item.(type) {
	case *batchv1.Job:
		object.ManagedFields, object.Spec.Selector, object.Spec.PodFailurePolicy = nil, nil, nil
		object.Spec.Template.Labels, object.Spec.Template.Spec = nil, corev1.PodSpec{}
	case *corev1.Pod:
		object.ManagedFields, object.Annotations = nil, nil
		object.Spec = corev1.PodSpec{InitContainers: resources(object.Spec.InitContainers), Containers: resources(object.Spec.Containers)}
	case *corev1.Secret:
		object.ManagedFields, object.Data = nil, nil
	case *stocktake.ImageScan:
		object.ManagedFields, object.Spec.Workloads = nil, nil
	}
	return item, nil
}

func resources(containers []corev1.Container) []corev1.Container {
	for i, c := range containers {
		containers[i] = corev1.Container{Name: c.Name, Resources: c.Resources}
	}
	return containers
}

// Setup adds the controller.
func Setup(a *app.App, limits Limits) error {
	return app.Controller[types.UID](a, "track", 2).
		Watches(&batchv1.Job{}, byscan.Enqueue()).
		Watches(&corev1.Pod{}, byscan.Enqueue()).
		Watches(&stocktake.ImageScan{}, byscan.Enqueue()).
		WatchesRawSource(a.Bus.Source()).
		Complete(&reconciler{
			Limits: limits, client: a.Manager.GetClient(), live: a.Manager.GetAPIReader(), bus: a.Bus, clock: clock.RealClock{},
		})
}
