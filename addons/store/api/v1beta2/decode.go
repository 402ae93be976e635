package v1beta2

import (
	"github.com/stocktake-k8s/stocktake/addons/internal/lenient"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// UnmarshalJSON never fails. It reports unknown and malformed fields in Problem.
func (s *GarageClusterSpec) UnmarshalJSON(data []byte) error {
	type plain GarageClusterSpec
	*s = GarageClusterSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// State returns the status fields that all kinds share, and the spec's Problem.
func (o *GarageCluster) State() (*meta.Summary, string) { return &o.Status.Summary, o.Spec.Problem }

// UnmarshalJSON never fails. It ignores unknown and malformed fields.
func (s *GarageClusterStatus) UnmarshalJSON(data []byte) error {
	type plain GarageClusterStatus
	*s = GarageClusterStatus{}
	lenient.Status(data, (*plain)(s))
	return nil
}
