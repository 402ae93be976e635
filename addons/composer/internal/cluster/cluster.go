// Package cluster provides dynamic clients that act as the composer or impersonate an instance.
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

// These are the ages at which the discovery cache is too old for each of its uses.
const (
	unknownKindMaxAge  = time.Second
	capabilitiesMaxAge = 10 * time.Second
)

// Cluster is the composer's client, with a discovery cache that all releases share.
// Without the cache, Helm would run discovery for every operation.
type Cluster struct {
	Client
	Discovery discovery.CachedDiscoveryInterface
	Mapper    *restmapper.DeferredDiscoveryRESTMapper

	mu           sync.Mutex
	resetAt      time.Time
	capabilities *common.Capabilities
}

// New returns a Cluster without contacting the API server.
func New(config *rest.Config) (*Cluster, error) {
	uncached, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	client, err := newClient(config)
	if err != nil {
		return nil, err
	}

	cached := memory.NewMemCacheClient(uncached)
	return &Cluster{
		Client:    client,
		Discovery: cached,
		Mapper:    restmapper.NewDeferredDiscoveryRESTMapper(cached),
	}, nil
}

// expireDiscovery empties the discovery cache if it is older than maxAge. The caller must hold c.mu.
func (c *Cluster) expireDiscovery(maxAge time.Duration) {
	if time.Since(c.resetAt) > maxAge {
		c.Mapper.Reset()
		c.resetAt = time.Now()
		c.capabilities = nil
	}
}

// Mapping returns the REST mapping of a kind. It runs discovery again if the kind is not in the cache.
func (c *Cluster) Mapping(kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	mapping, err := c.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if !meta.IsNoMatchError(err) {
		return mapping, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.expireDiscovery(unknownKindMaxAge)
	return c.Mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

// Capabilities returns the value of .Capabilities for Helm templates.
func (c *Cluster) Capabilities() (*common.Capabilities, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expireDiscovery(capabilitiesMaxAge)
	if c.capabilities != nil {
		return c.capabilities, nil
	}

	version, err := c.Discovery.ServerVersion()
	if err != nil {
		return nil, err
	}
	apiVersions, err := action.GetVersionSet(c.Discovery)
	if err != nil {
		return nil, err
	}

	c.capabilities = &common.Capabilities{
		APIVersions: apiVersions,
		KubeVersion: common.KubeVersion{Version: version.GitVersion, Major: version.Major, Minor: version.Minor},
		HelmVersion: common.DefaultCapabilities.HelmVersion,
	}
	return c.capabilities, nil
}

// Impersonate returns a client that has only the user's permissions.
func (c *Cluster) Impersonate(user string) (Client, error) {
	config := rest.CopyConfig(c.Config)
	config.Impersonate.UserName = user
	return newClient(config)
}

// Client is an uncached dynamic client for one identity.
type Client struct {
	dynamic.Interface
	Config *rest.Config
}

func newClient(config *rest.Config) (Client, error) {
	client, err := dynamic.NewForConfig(config)
	return Client{Interface: client, Config: config}, err
}

// For returns the client for an object's resource and namespace.
func (c Client) For(ref v1alpha1.ObjectRef) dynamic.ResourceInterface {
	return c.Resource(ref.GVR()).Namespace(ref.Namespace)
}

// Get returns the object, or nil if it does not exist.
func (c Client) Get(ctx context.Context, ref v1alpha1.ObjectRef) (*unstructured.Unstructured, error) {
	object, err := c.For(ref).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}
