// Command binder is the binder add-on. It gives workloads the connection details of the services that they use.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/authz"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/natscreds"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/webhookserver"
	"github.com/stocktake-k8s/stocktake/internal/kube/secretgen"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/natsconn"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	addonName          = "stocktake-binder"
	minSigningKeyBytes = 16
	// minConnectionLifetime allows for NATS, which counts a connection's expiry in whole seconds.
	minConnectionLifetime = 2 * time.Second
)

type options struct {
	nats               natsconn.Options
	webhook            webhookserver.Options
	tenancy            collector.Tenancy
	retryInterval      time.Duration
	connectionLifetime time.Duration
}

func main() {
	var o options
	app.Program{
		Name:           "binder",
		Summary:        "The binder reconciles ServiceBindingRequests and ServiceBindings.",
		LeaderElection: true,
		API: &app.API{
			Groups: []schema.GroupVersion{v1alpha1.GroupVersion, v1.GroupVersion},
			Types: runtime.NewSchemeBuilder(
				v1alpha1.AddToScheme, v1.AddToScheme, stocktake.AddToScheme, corev1.AddToScheme, authorizationv1.AddToScheme),
		},
		Flags: o.register,
		Cache: func(app.Config) map[client.Object]cache.ByObject {
			return map[client.Object]cache.ByObject{&corev1.Secret{}: owned.CacheFilter(addonName)}
		},
		Setup: o.setup,
	}.Main()
}

func (o *options) register(flags *pflag.FlagSet) {
	o.nats.Register(flags)
	o.webhook.Register(flags, addonName)
	flags.DurationVar(&o.retryInterval, "retry", 10*time.Second, "how often to retry a binding that is not ready")
	flags.DurationVar(&o.connectionLifetime, "nats-connection-lifetime", 5*time.Minute,
		"how long a binding's NATS connection lasts before the client has to authenticate again")
	flags.BoolVar(&o.tenancy.Enabled, "tenancy", false, "whether ScanGrants confine the outputs of tenants' scans")
	flags.StringVar(&o.tenancy.IdentityAccount, "identity-account", "",
		"the default ServiceAccount of a scan that uses workload identity")
}

func (o *options) setup(ctx context.Context, a *app.App) error {
	if o.connectionLifetime < minConnectionLifetime {
		return fmt.Errorf("--nats-connection-lifetime must be at least %s", minConnectionLifetime)
	}
	o.tenancy.Cache = a.Manager.GetClient()
	o.tenancy.CanListNamespaces = a.ClusterWide()

	binder, err := o.newBinder(ctx, a)
	if err != nil {
		return err
	}
	binder.NATS = &natscreds.Provider{
		Options:            o.nats,
		SigningKey:         binder.SigningKey,
		Subscribers:        binder.Subscribers,
		ConnectionLifetime: o.connectionLifetime,
		Log:                a.Manager.GetLogger(),
	}

	server, err := o.webhook.Serve(ctx, a)
	if err != nil {
		return err
	}
	handler := authz.Webhook{SigningKey: binder.SigningKey, Scheme: a.Manager.GetScheme()}
	server.Register("/author", &admission.Webhook{Handler: handler})

	return errors.Join(
		a.Manager.Add(binder.MetadataCache),
		a.Manager.Add(binder.NATS),
		a.Manager.Add(manager.RunnableFunc(binder.NATS.CollectConsumers)),
		binder.Setup(a),
	)
}

func (o *options) newBinder(ctx context.Context, a *app.App) (*controller.Binder, error) {
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(a.Manager.GetConfig())
	if err != nil {
		return nil, err
	}
	uncached, err := a.UncachedClient()
	if err != nil {
		return nil, err
	}
	metadataCache, err := cache.New(a.Manager.GetConfig(), cache.Options{
		Scheme:            a.Manager.GetScheme(),
		Mapper:            a.Manager.GetRESTMapper(),
		DefaultNamespaces: a.CacheNamespaces(),
		DefaultTransform:  stripMetadata,
	})
	if err != nil {
		return nil, err
	}
	signingKey, err := loadSigningKey(ctx, a, o.webhook.Name+"-key")
	if err != nil {
		return nil, err
	}

	return &controller.Binder{
		Writer: owned.Writer{
			Client:    a.Manager.GetClient(),
			APIReader: a.Manager.GetAPIReader(),
			ManagedBy: addonName,
		},
		Uncached:         uncached,
		MetadataCache:    metadataCache,
		Resources:        &apiresource.Resolver{Discovery: discoveryClient},
		SigningKey:       signingKey,
		ReleaseNamespace: a.Namespace,
		Tenancy:          o.tenancy,
		RetryInterval:    o.retryInterval,
	}, nil
}

// loadSigningKey reads the signing key from a Secret, and generates that Secret if it does not exist.
func loadSigningKey(ctx context.Context, a *app.App, secretName string) (authz.SigningKey, error) {
	secrets, err := a.SecretsClient()
	if err != nil {
		return nil, err
	}
	generate := func() (secretgen.Data, error) {
		return secretgen.Data{"key": []byte(rand.Text() + rand.Text())}, nil
	}
	secret, err := secretgen.GetOrCreate(ctx, secrets, metav1.ObjectMeta{Name: secretName}, generate)
	if err != nil {
		return nil, err
	}

	key := secret.Data["key"]
	if len(key) < minSigningKeyBytes {
		return nil, fmt.Errorf(`the Secret %s needs at least %d bytes under the key "key"`, secretName, minSigningKeyBytes)
	}
	return key, nil
}

// stripMetadata drops annotations and managed fields before an object is cached. kubectl's last-applied annotation
// holds a copy of the whole object, which for a Secret includes its values.
func stripMetadata(item any) (any, error) {
	if object, ok := item.(client.Object); ok {
		object.SetAnnotations(nil)
		object.SetManagedFields(nil)
	}
	return item, nil
}
