// Command store is the store add-on: a Kubernetes operator for Garage, an S3 server.
package main

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/webhookserver"
	cosiapi "github.com/stocktake-k8s/stocktake/addons/store/api/cosi"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/bucket"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/cluster"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/convert"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/cosi"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/key"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/revocation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/token"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/webhook"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const defaultGarageImage = "dxflrs/garage:v2.2.0"

// options holds the values of the command's flags.
type options struct {
	intervals controller.Intervals
	webhooks  webhookserver.Options
	defaults  workload.Defaults
	cosi      bool
}

func main() {
	o := &options{
		webhooks: webhookserver.Options{Validating: true, ConversionCRD: "garageclusters." + meta.Group},
		defaults: workload.Defaults{Image: defaultGarageImage},
	}
	app.Program{
		Name:           "store",
		Summary:        "The store add-on runs Garage clusters, and manages their buckets and keys.",
		LeaderElection: true,
		API: &app.API{
			Groups: []schema.GroupVersion{v1beta1.GroupVersion, v1beta2.GroupVersion},
			Types: runtime.NewSchemeBuilder(
				v1beta1.AddToScheme,
				v1beta2.AddToScheme,
				cosiapi.AddToScheme,
				corev1.AddToScheme,
				appsv1.AddToScheme,
				policyv1.AddToScheme,
			),
		},
		Flags: o.registerFlags,
		Cache: cacheFilters,
		Setup: o.setup,
	}.Main()
}

func (o *options) registerFlags(flags *pflag.FlagSet) {
	o.webhooks.Register(flags, workload.ManagedBy)
	flags.Var(app.JSON(&o.defaults), "garage",
		"settings for Garage pods, as JSON in the format of the chart's store.garage")
	flags.DurationVar(&o.intervals.Poll, "poll", 30*time.Second,
		"interval between reconciles of an object that is ready")
	flags.DurationVar(&o.intervals.Retry, "retry", 2*time.Second,
		"interval between reconciles of an object that is not ready")
	flags.BoolVar(&o.cosi, "enable-cosi", false,
		"serve COSI's Buckets and BucketAccesses whose driverName is "+cosi.DriverName)
}

// cacheFilters limits the cache to the operator's own objects, for each kind that it creates.
func cacheFilters(app.Config) map[client.Object]cache.ByObject {
	managed := owned.CacheFilter(workload.ManagedBy)
	return map[client.Object]cache.ByObject{
		&corev1.Secret{}:                managed,
		&corev1.ConfigMap{}:             managed,
		&corev1.Service{}:               managed,
		&corev1.Pod{}:                   managed,
		&corev1.PersistentVolumeClaim{}: managed,
		&appsv1.StatefulSet{}:           managed,
		&appsv1.DaemonSet{}:             managed,
		&policyv1.PodDisruptionBudget{}: managed,
	}
}

func (o *options) setup(ctx context.Context, a *app.App) error {
	// Webhooks need cluster-wide permissions. The chart's stocktake.hooked template makes the same decision.
	if a.ClusterWide() {
		if err := o.serveWebhooks(ctx, a); err != nil {
			return err
		}
	}

	kube := owned.Writer{
		Client:    a.Manager.GetClient(),
		APIReader: a.Manager.GetAPIReader(),
		ManagedBy: workload.ManagedBy,
	}
	if o.cosi {
		if err := cosi.Setup(a, kube, o.intervals); err != nil {
			return err
		}
	}

	grants := grant.NewReader(a)
	revocations := revocation.Queue{Kube: kube, Grants: grants, Namespace: a.Namespace}
	return errors.Join(
		grant.Setup(a, grants),
		cluster.Setup(a, kube, revocations, o.defaults, o.intervals),
		bucket.Setup(a, kube, grants, o.intervals),
		key.Setup(a, kube, grants, revocations, o.intervals),
		token.Setup(a, kube, revocations, o.intervals),
	)
}

func (o *options) serveWebhooks(ctx context.Context, a *app.App) error {
	server, err := o.webhooks.Serve(ctx, a)
	if err != nil {
		return err
	}

	validator := webhook.Validator{OperatorUser: "system:serviceaccount:" + a.Namespace + ":" + o.webhooks.Name}
	server.Register("/convert", http.HandlerFunc(convert.Webhook))
	server.Register("/guard", &admission.Webhook{Handler: validator})
	return nil
}
