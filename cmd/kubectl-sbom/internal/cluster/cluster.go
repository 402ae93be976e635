// Package cluster connects the plugin to a cluster, using kubectl's kubeconfig and flags. It also locates the
// Stocktake installation, and reaches its catalog and its NATS server through port-forwards.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/pkg/api"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Flags holds the command-line flags that select a cluster and an installation.
type Flags struct {
	kubeconfig       string
	releaseNamespace string
	catalogURL       string
	overrides        clientcmd.ConfigOverrides
}

// Register adds kubectl's connection flags, --stocktake-namespace and --catalog.
func (f *Flags) Register(flags *pflag.FlagSet) {
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&f.overrides, flags, names)

	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "Path to the kubeconfig file to use")
	flags.StringVar(&f.releaseNamespace, "stocktake-namespace", os.Getenv("STOCKTAKE_NAMESPACE"),
		"Stocktake's release namespace; detected if you may list Deployments [$STOCKTAKE_NAMESPACE]")
	flags.StringVar(&f.catalogURL, "catalog", os.Getenv("STOCKTAKE_CATALOG"),
		"The URL of an exposed catalog to use instead of a port-forward; it receives your token [$STOCKTAKE_CATALOG]")
}

// Cluster is an uncached client for one cluster.
type Cluster struct {
	client.Client
	// Namespace comes from -n, or else from the kubeconfig context.
	Namespace string
	// NamespaceExplicit is true if Namespace comes from -n.
	NamespaceExplicit bool

	config *rest.Config
	flags  *Flags
	clock  serverClock
	// installation caches the result of Installation.
	installation *Installation
}

// Connect reads the kubeconfig and builds a client. It sends no request.
func (f *Flags) Connect() (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)

	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured: set $KUBECONFIG or --kubeconfig")
	}
	if err != nil {
		return nil, err
	}
	config.QPS = -1 // disables client-side rate limiting
	config.UserAgent = "kubectl-sbom"

	c := &Cluster{config: config, flags: f}
	c.Namespace, c.NamespaceExplicit, err = loader.Namespace()
	if err != nil {
		return nil, err
	}

	clientScheme := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(clientScheme), api.AddToScheme(clientScheme)); err != nil {
		return nil, err
	}
	clientConfig := rest.CopyConfig(config)
	clientConfig.Wrap(c.clock.wrap)
	c.Client, err = client.New(clientConfig, client.Options{Scheme: clientScheme})
	return c, err
}

// ListAllOrCurrentNamespace lists in all namespaces. If that is forbidden, it lists in c.Namespace.
func (c *Cluster) ListAllOrCurrentNamespace(ctx context.Context, list client.ObjectList) error {
	err := c.List(ctx, list)
	if apierrors.IsForbidden(err) {
		return c.List(ctx, list, client.InNamespace(c.Namespace))
	}
	return err
}

// ListImageScans returns the ImageScans that belong to a scan.
func (c *Cluster) ListImageScans(ctx context.Context, scan *kusari.NamespaceScan) ([]stocktake.ImageScan, error) {
	var list stocktake.ImageScanList
	ofScan := client.MatchingLabels{stocktake.ScanUIDLabel: string(scan.UID)}
	err := c.List(ctx, &list, client.InNamespace(scan.Namespace), ofScan)
	return list.Items, err
}

// ExplainError adds advice to an error that is caused by missing CRDs. It returns other errors unchanged.
func ExplainError(err error) error {
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("this cluster lacks Stocktake's CRDs: install its chart (%w)", err)
	}
	return err
}
