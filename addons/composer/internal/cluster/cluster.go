// Package cluster reaches objects of any kind, as the composer or as an instance.
package cluster

import (
	"context"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
)

// Cluster is the composer's own view. Helm would discover the API again for each operation.
type Cluster struct {
	Client
	Discovery discovery.CachedDiscoveryInterface
	Mapper    *restmapper.DeferredDiscoveryRESTMapper

	mu           sync.Mutex
	discovered   time.Time
	capabilities *common.Capabilities
}

// New sends no request.
func New(config *rest.Config) (*Cluster, error) {
	direct, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Discovery: memory.NewMemCacheClient(direct)}
	c.Mapper = restmapper.NewDeferredDiscoveryRESTMapper(c.Discovery)
	c.Client, err = newClient(config)
	return c, err
}

// refresh forgets what was discovered more than age ago.
func (c *Cluster) refresh(age time.Duration) {
	if time.Since(c.discovered) > age {
		c.Mapper.Reset()
		c.discovered, c.capabilities = time.Now(), nil
	}
}

// Mapping looks again for a kind that it does not know.
func (c *Cluster) Mapping(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	mapping, err := c.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if !meta.IsNoMatchError(err) {
		return mapping, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refresh(time.Second)
	return c.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

// Capabilities are what templates see of the cluster.
func (c *Cluster) Capabilities() (*common.Capabilities, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.refresh(10 * time.Second); c.capabilities != nil {
		return c.capabilities, nil
	}
	version, err := c.Discovery.ServerVersion()
	if err != nil {
		return nil, err
	}
	served, err := action.GetVersionSet(c.Discovery)
	if err == nil {
		c.capabilities = &common.Capabilities{
			APIVersions: served, KubeVersion: common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor}, HelmVersion: common.DefaultCapabilities.HelmVersion,
		}
	}
	return c.capabilities, err
}

// As returns a client that has only a user's rights.
func (c *Cluster) As(user string) (Client, error) {
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = user
	return newClient(config)
}

// Client is one identity's.
type Client struct {
	dynamic.Interface
	Config *rest.Config
}

func newClient(config *rest.Config) (Client, error) {
	client, err := dynamic.NewForConfig(config)
	return Client{Interface: client, Config: config}, err
}

// For returns the client of an object's kind and namespace.
func (c Client) For(ref v1alpha1.ObjectRef) dynamic.ResourceInterface {
	return c.Resource(ref.GVR()).Namespace(ref.Namespace)
}

// Get returns nil if there is no such object.
func (c Client) Get(ctx context.Context, ref v1alpha1.ObjectRef) (*unstructured.Unstructured, error) {
	object, err := c.For(ref).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}
