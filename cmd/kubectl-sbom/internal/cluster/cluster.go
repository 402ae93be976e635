// Package cluster reaches a cluster as kubectl does, and the Stocktake that is installed in it.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/pkg/api"
)

// ComponentLabel names the program of one of the chart's pods.
const ComponentLabel = "app.kubernetes.io/component"

// Ours selects the chart's objects.
var Ours = client.MatchingLabels{"app.kubernetes.io/name": "stocktake"}

// Flags say how to connect.
type Flags struct {
	kubeconfig, installation, catalog string
	overrides                         clientcmd.ConfigOverrides
}

// Register adds kubectl's usual flags, and ours.
func (f *Flags) Register(flags *pflag.FlagSet) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&f.overrides, flags, names)
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "Path to the kubeconfig file to use")
	flags.StringVar(&f.installation, "stocktake-namespace", os.Getenv("STOCKTAKE_NAMESPACE"), "Where Stocktake is installed; found by itself if you may list Deployments [$STOCKTAKE_NAMESPACE]")
	flags.StringVar(&f.catalog, "catalog", os.Getenv("STOCKTAKE_CATALOG"), "The URL of an exposed catalog, which is sent your token, in place of a port-forward [$STOCKTAKE_CATALOG]")
}

// Cluster is a connection.
type Cluster struct {
	client.Client
	// Namespace is the flag's or the context's. Chosen is set when it is the flag's.
	Namespace string
	Chosen    bool

	config *rest.Config
	flags  *Flags
	found  *Installation
	clock  serverClock
}

// Connect reads the kubeconfig. It sends no request.
func (f *Flags) Connect() (c *Cluster, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
	c = &Cluster{flags: f}
	if c.config, err = loader.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set $KUBECONFIG or --kubeconfig")
	} else if err != nil {
		return nil, err
	}
	if c.Namespace, c.Chosen, err = loader.Namespace(); err != nil {
		return nil, err
	}
	known := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(known), api.AddToScheme(known)); err != nil {
		return nil, err
	}
	c.config.QPS, c.config.UserAgent = -1, "kubectl-sbom"
	timed := rest.CopyConfig(c.config)
	timed.Wrap(c.clock.wrap)
	c.Client, err = client.New(timed, client.Options{Scheme: known})
	return c, err
}

// ListAnywhere lists in every namespace or, for someone who may not, in their own.
func (c *Cluster) ListAnywhere(ctx context.Context, list client.ObjectList) error {
	err := c.List(ctx, list)
	if apierrors.IsForbidden(err) {
		err = c.List(ctx, list, client.InNamespace(c.Namespace))
	}
	return err
}

// Explain adds the likely cause to an error of the cluster's.
func Explain(err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("this cluster lacks Stocktake's CRDs: install its chart (%w)", err)
	}
	return err
}

// Installation is one release of the chart.
type Installation struct {
	Namespace   string
	Deployments []appsv1.Deployment
}

// Installation finds it by its Deployments' labels.
func (c *Cluster) Installation(ctx context.Context) (*Installation, error) {
	if c.found != nil {
		return c.found, nil
	}
	var list appsv1.DeploymentList
	err := c.List(ctx, &list, Ours, client.InNamespace(c.flags.installation))
	if apierrors.IsForbidden(err) && c.flags.installation == "" {
		err = c.List(ctx, &list, Ours, client.InNamespace("stocktake"))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("looking for Stocktake; without access to its namespace, use --catalog: %w", err)
	case len(list.Items) == 0:
		return nil, errors.New("found no installation of Stocktake: install its chart, or correct --stocktake-namespace")
	case slices.ContainsFunc(list.Items, func(d appsv1.Deployment) bool { return d.Namespace != list.Items[0].Namespace }):
		return nil, errors.New("several namespaces have Stocktake's Deployments: choose one with --stocktake-namespace")
	}
	c.found = &Installation{Namespace: list.Items[0].Namespace, Deployments: list.Items}
	return c.found, nil
}

// Service returns a component's first Deployment, or nil.
func (i *Installation) Service(component string) *appsv1.Deployment {
	if at := slices.IndexFunc(i.Deployments, func(d appsv1.Deployment) bool { return d.Labels[ComponentLabel] == component }); at >= 0 {
		return &i.Deployments[at]
	}
	return nil
}

// Flag returns the value that a component is given, or "".
func (i *Installation) Flag(component, name string) (value string) {
	if service := i.Service(component); service != nil {
		for _, arg := range service.Spec.Template.Spec.Containers[0].Args {
			if given, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
				value = strings.ReplaceAll(given, "$$", "$")
			}
		}
	}
	return value
}
