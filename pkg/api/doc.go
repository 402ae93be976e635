// Package api registers every Kubernetes type of Stocktake. It and the packages below it import
// only apimachinery, so that other programs can depend on them cheaply.
package api

import (
	"errors"

	"k8s.io/apimachinery/pkg/runtime"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// AddToScheme registers the kusari.dev and stocktake.dev types.
func AddToScheme(scheme *runtime.Scheme) error {
	return errors.Join(kusari.AddToScheme(scheme), stocktake.AddToScheme(scheme))
}
