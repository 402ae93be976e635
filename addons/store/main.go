// Command store is the store add-on: an operator for Garage.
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
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/bucket"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/cluster"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/convert"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/guard"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/key"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/token"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

func main() {
	var (
		pace     settle.Pace
		hooks    = webhookserver.Options{Validating: true, ConversionCRD: "garageclusters." + meta.Group}
		defaults = member.Defaults{Image: "dxflrs/garage:v2.2.0"}
	)
	app.Program{
		Name:           "store",
		Summary:        "The store runs Garage clusters, and keeps their buckets and keys.",
		LeaderElection: true,
		API: &app.API{
			Groups: []schema.GroupVersion{v1beta1.GroupVersion, v1beta2.GroupVersion},
			Types:  runtime.NewSchemeBuilder(v1beta1.AddToScheme, v1beta2.AddToScheme, corev1.AddToScheme, appsv1.AddToScheme, policyv1.AddToScheme),
		},
		Flags: func(flags *pflag.FlagSet) {
			hooks.Register(flags, member.Manager)
			flags.Var(app.JSON(&defaults), "garage", "the nodes' pods, as in the chart's store.garage")
			flags.DurationVar(&pace.Poll, "poll", 30*time.Second, "how often Garage is asked about an object that is ready")
			flags.DurationVar(&pace.Retry, "retry", 2*time.Second, "how often it is asked about one that is not")
		},
		Cache: func(app.Config) map[client.Object]cache.ByObject {
			own := owned.CacheFilter(member.Manager)
			return map[client.Object]cache.ByObject{
				&corev1.Secret{}: own, &corev1.ConfigMap{}: own, &corev1.Service{}: own, &corev1.Pod{}: own, &corev1.PersistentVolumeClaim{}: own,
				&appsv1.StatefulSet{}: own, &appsv1.DaemonSet{}: own, &policyv1.PodDisruptionBudget{}: own,
			}
		},
		Setup: func(ctx context.Context, a *app.App) error {
			if a.ClusterWide() { // webhooks need cluster-wide rights; the chart's stocktake.hooked agrees
				if err := serve(ctx, a, hooks); err != nil {
					return err
				}
			}
			keeper := owned.Writer{Client: a.Manager.GetClient(), APIReader: a.Manager.GetAPIReader(), ManagedBy: member.Manager}
			grants, err := grant.Setup(a)
			return errors.Join(err, cluster.Setup(a, keeper, defaults, pace), bucket.Setup(a, keeper, grants, pace),
				key.Setup(a, keeper, grants, pace), token.Setup(a, keeper, pace))
		},
	}.Main()
}

func serve(ctx context.Context, a *app.App, hooks webhookserver.Options) error {
	server, err := hooks.Serve(ctx, a)
	if err != nil {
		return err
	}
	server.Register("/convert", http.HandlerFunc(convert.Webhook))
	server.Register("/guard", &admission.Webhook{Handler: guard.Webhook{Operator: "system:serviceaccount:" + a.Namespace + ":" + hooks.Name}})
	return nil
}
