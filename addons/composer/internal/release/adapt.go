package release

import (
	"slices"

	"helm.sh/helm/v4/pkg/release"
	releasev1 "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/stocktake-k8s/stocktake/addons/composer/internal/cluster"
)

// getter is how Helm is given a cluster.
type getter struct {
	cluster *cluster.Cluster
	config  *rest.Config
}

func (g getter) ToRESTConfig() (*rest.Config, error)    { return rest.CopyConfig(g.config), nil }
func (g getter) ToRESTMapper() (meta.RESTMapper, error) { return g.cluster.Mapper, nil }

func (g getter) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return g.cluster.Discovery, nil
}

func (getter) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, nil)
}

// distrustful reads revisions from Secrets that the instance's namespace can edit. It drops the
// hooks of any but the one that the instance's status vouches for, since Helm would run them.
type distrustful struct {
	driver.Driver
	digest string
}

func (d distrustful) Query(labels map[string]string) ([]release.Releaser, error) {
	found, err := d.Driver.Query(labels)
	for _, item := range found {
		revision := item.(*Revision)
		if revision.Info == nil {
			revision.Info = &releasev1.Info{}
		}
		if slices.Contains(revision.Hooks, nil) || Digest(revision) != d.digest {
			revision.Hooks = nil
		}
	}
	return found, err
}
