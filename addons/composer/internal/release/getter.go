package release

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/cluster"
)

// restClientGetter gives Helm an instance's client configuration and the composer's shared discovery cache.
type restClientGetter struct {
	cluster *cluster.Cluster
	config  *rest.Config
}

func (g restClientGetter) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(g.config), nil }

func (g restClientGetter) ToRESTMapper() (meta.RESTMapper, error) { return g.cluster.Mapper, nil }

func (g restClientGetter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.cluster.Discovery, nil
}

func (restClientGetter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, nil)
}
