// Command injector is the injector add-on's webhook, and the keeper of its leases. Its node plugin is the command nri.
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

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/admit"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/keep"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/addons/internal/webhookserver"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

func main() {
	var (
		options vault.Options
		hooks   webhookserver.Options
		webhook admit.Webhook
		keeper  keep.Keeper
	)
	app.Program{
		Name:           "injector",
		Summary:        "The injector admits pods that ask for credentials from Vault, and renews and revokes their leases.",
		LeaderElection: true,
		API:            &app.API{Types: runtime.NewSchemeBuilder(corev1.AddToScheme)},
		Flags: func(flags *pflag.FlagSet) {
			options.Register(flags)
			hooks.Register(flags, "stocktake-injector")
			flags.BoolVar(&webhook.NRI, "nri", true, "leave credentials to the node plugin; false writes them into each pod's spec")
			flags.StringVar(&webhook.Mount, "default-engine", "databases", "the secrets engine of a pod that names none")
			flags.DurationVar(&keeper.Sweep, "sweep", 5*time.Minute, "how often every recorded lease is compared with the pods")
			flags.DurationVar(&keeper.Grace, "grace", 4*vault.IssueTimeout, "how long a credential may take to reach a pod before it is revoked")
		},
		Cache: func(app.Config) map[client.Object]cache.ByObject {
			return map[client.Object]cache.ByObject{&corev1.Pod{}: keep.Cache}
		},
		Setup: func(ctx context.Context, a *app.App) (err error) {
			if _, err := vaultref.Path(webhook.Mount); err != nil {
				return fmt.Errorf("--default-engine is %q: %w", webhook.Mount, err)
			} else if keeper.Vault, err = vault.New(options); err != nil {
				return err
			}
			webhook.Vault = keeper.Vault
			server, err := hooks.Serve(ctx, a)
			if err != nil {
				return err
			}
			server.Register("/pods", &admission.Webhook{Handler: &webhook})
			return keeper.Setup(ctx, a)
		},
	}.Main()
	if keeper.Vault != nil {
		keeper.Vault.Logout()
	}
}
