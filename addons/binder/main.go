// Command binder is the binder add-on: it gives workloads the data of the services that they use.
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
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/author"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/bind"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/feed"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/webhookserver"
	"github.com/stocktake-k8s/stocktake/internal/kube/secretgen"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const manager = "stocktake-binder"

func main() {
	var (
		binder = &bind.Binder{Feed: &feed.Feed{}}
		hooks  webhookserver.Options
	)
	app.Program{
		Name:           "binder",
		Summary:        "The binder carries out ServiceBindingRequests and ServiceBindings.",
		LeaderElection: true,
		API: &app.API{
			Groups: []schema.GroupVersion{v1alpha1.GroupVersion, v1.GroupVersion},
			Types:  runtime.NewSchemeBuilder(v1alpha1.AddToScheme, v1.AddToScheme, corev1.AddToScheme, authorizationv1.AddToScheme),
		},
		Flags: func(flags *pflag.FlagSet) {
			binder.Feed.Register(flags)
			hooks.Register(flags, manager)
			flags.DurationVar(&binder.Retry, "retry", 10*time.Second, "how often a binding that is not ready is tried again")
		},
		Cache: func(app.Config) map[client.Object]cache.ByObject {
			return map[client.Object]cache.ByObject{&corev1.Secret{}: owned.CacheFilter(manager)}
		},
		Setup: func(ctx context.Context, a *app.App) error {
			if err := connect(ctx, a, binder, hooks.Name+"-key"); err != nil {
				return err
			}
			server, err := hooks.Serve(ctx, a)
			if err != nil {
				return err
			}
			server.Register("/author", &admission.Webhook{Handler: author.Webhook{Key: binder.Key, Scheme: a.Manager.GetScheme()}})
			binder.Feed.Key, binder.Feed.Subscribes, binder.Feed.Log = binder.Key, binder.Subscribes, a.Manager.GetLogger()
			return errors.Join(a.Manager.Add(binder.Metadata), a.Manager.Add(binder.Feed), binder.Setup(a))
		},
	}.Main()
}

// connect gives the binder its clients, and its key from a Secret.
func connect(ctx context.Context, a *app.App, b *bind.Binder, secretName string) (err error) {
	config, scheme := a.Manager.GetConfig(), a.Manager.GetScheme()
	b.Writer, b.Installation, b.Kinds = owned.Writer{Client: a.Manager.GetClient(), APIReader: a.Manager.GetAPIReader(), ManagedBy: manager}, a.Namespace, &kinds.Resolver{}
	if b.Kinds.Discovery, err = discovery.NewDiscoveryClientForConfig(config); err != nil {
		return err
	}
	if b.Direct, err = a.UncachedClient(); err != nil {
		return err
	}
	if b.Metadata, err = cache.New(config, cache.Options{Scheme: scheme, Mapper: a.Manager.GetRESTMapper(), DefaultNamespaces: a.CacheNamespaces(), DefaultTransform: bare}); err != nil {
		return err
	}
	secrets, err := a.SecretsClient()
	if err != nil {
		return err
	}
	secret, err := secretgen.GetOrCreate(ctx, secrets, metav1.ObjectMeta{Name: secretName}, func() (secretgen.Data, error) {
		return secretgen.Data{"key": []byte(rand.Text() + rand.Text())}, nil
	})
	if err != nil {
		return err
	} else if b.Key = secret.Data["key"]; len(b.Key) < 16 {
		return fmt.Errorf("the Secret %s needs at least 16 bytes under the key \"key\"", secretName)
	}
	return nil
}

// bare drops the annotations, in which kubectl keeps a copy of a whole object, and of a Secret's values.
func bare(item any) (any, error) {
	if object, ok := item.(client.Object); ok {
		object.SetAnnotations(nil)
		object.SetManagedFields(nil)
	}
	return item, nil
}
