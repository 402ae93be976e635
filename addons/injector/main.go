// Command injector runs the injector add-on's pod webhook, and the controller that renews and revokes Vault leases.
// The add-on's node plugin is the separate command nri.
package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/lease"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/webhook"
	"github.com/stocktake-k8s/stocktake/addons/internal/webhookserver"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

type injector struct {
	vaultOptions  vault.Options
	serverOptions webhookserver.Options

	mutator webhook.PodMutator
	leases  lease.Reconciler
}

func main() {
	var i injector
	app.Program{
		Name:           "injector",
		Summary:        "The injector admits pods that ask for credentials from Vault, and renews and revokes their leases.",
		LeaderElection: true,
		API:            &app.API{Types: runtime.NewSchemeBuilder(corev1.AddToScheme)},
		Flags:          i.register,
		Cache: func(app.Config) map[client.Object]cache.ByObject {
			return map[client.Object]cache.ByObject{&corev1.Pod{}: lease.PodCache}
		},
		Setup: i.setup,
	}.Main()
}

func (i *injector) register(flags *pflag.FlagSet) {
	i.vaultOptions.Register(flags)
	i.serverOptions.Register(flags, "stocktake-injector")
	flags.BoolVar(&i.mutator.NRI, "nri", true,
		"let the node plugin inject credentials; if false, the webhook writes them into each pod's spec")
	flags.StringVar(&i.mutator.DefaultMount, "default-engine", "databases",
		"the mount path of the Vault secrets engine for pods that do not specify one")
	flags.DurationVar(&i.leases.ResyncInterval, "sweep", 5*time.Minute,
		"how often to check that the pod of every recorded lease still exists, and that its role still allows it")
	flags.DurationVar(&i.leases.GracePeriod, "grace", 4*vault.IssueTimeout,
		"how long a credential may take to reach a pod before it is revoked")
}

func (i *injector) setup(ctx context.Context, a *app.App) error {
	if _, err := vaultref.Path(i.mutator.DefaultMount); err != nil {
		return fmt.Errorf("--default-engine is %q: %w", i.mutator.DefaultMount, err)
	}

	vaultClient, err := vault.New(i.vaultOptions)
	if err != nil {
		return err
	}
	a.OnExit(vaultClient.Logout)
	i.mutator.Vault = vaultClient
	i.leases.Vault = vaultClient

	server, err := i.serverOptions.Serve(ctx, a)
	if err != nil {
		return err
	}
	server.Register("/pods", &admission.Webhook{Handler: &i.mutator})

	return i.leases.Setup(ctx, a)
}
