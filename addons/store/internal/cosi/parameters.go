package cosi

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// The parameters of a class.
const (
	clusterRefParameter       = "clusterRef"
	clusterNamespaceParameter = "clusterNamespace"
	maxSizeParameter          = "maxSize"
	maxObjectsParameter       = "maxObjects"
)

var (
	accessParameters = []string{clusterRefParameter, clusterNamespaceParameter}
	bucketParameters = []string{clusterRefParameter, clusterNamespaceParameter, maxSizeParameter, maxObjectsParameter}
)

// parameters is a copy of the parameters of a BucketClass or a BucketAccessClass.
type parameters map[string]string

// validate names every parameter that is not supported, and requires a cluster.
func (p parameters) validate(supported []string) error {
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(p)), func(name string) bool {
		return slices.Contains(supported, name)
	})
	if len(unknown) > 0 {
		return status.InvalidSpec("These parameters are not supported: %s. Use only %s.",
			strings.Join(unknown, ", "), strings.Join(supported, ", "))
	}
	if p[clusterRefParameter] == "" {
		return status.InvalidSpec("The parameter %s is missing. Set it to the name of a GarageCluster.", clusterRefParameter)
	}
	return nil
}

func (p parameters) cluster(defaultNamespace string) v1beta1.Ref {
	return v1beta1.Ref{Name: p[clusterRefParameter], Namespace: cmp.Or(p[clusterNamespaceParameter], defaultNamespace)}
}

// quotas returns nil if no parameter sets one, so that an existing bucket keeps its own.
func (p parameters) quotas() (*v1beta1.Quotas, error) {
	var quotas v1beta1.Quotas
	if text, ok := p[maxSizeParameter]; ok {
		size, err := resource.ParseQuantity(text)
		if err != nil || size.Sign() <= 0 {
			return nil, status.InvalidSpec("The parameter %s is %q. Use a size such as 10Gi.", maxSizeParameter, text)
		}
		quotas.MaxSize = &size
	}
	if text, ok := p[maxObjectsParameter]; ok {
		count, err := strconv.ParseInt(text, 10, 64)
		if err != nil || count < 0 {
			return nil, status.InvalidSpec("The parameter %s is %q. Use a whole number.", maxObjectsParameter, text)
		}
		quotas.MaxObjects = &count
	}

	if quotas == (v1beta1.Quotas{}) {
		return nil, nil
	}
	return &quotas, nil
}
