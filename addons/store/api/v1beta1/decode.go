package v1beta1

import (
	"github.com/stocktake-k8s/stocktake/addons/internal/lenient"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
)

// UnmarshalJSON never fails. It reports unknown and malformed fields in Problem.
func (s *GarageBucketSpec) UnmarshalJSON(data []byte) error {
	type plain GarageBucketSpec
	*s = GarageBucketSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// State returns the status fields that all kinds share, and the spec's Problem.
func (o *GarageBucket) State() (*meta.Summary, string) { return &o.Status.Summary, o.Spec.Problem }

// UnmarshalJSON never fails. It reports unknown and malformed fields in Problem.
func (s *GarageKeySpec) UnmarshalJSON(data []byte) error {
	type plain GarageKeySpec
	*s = GarageKeySpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// State returns the status fields that all kinds share, and the spec's Problem.
func (o *GarageKey) State() (*meta.Summary, string) { return &o.Status.Summary, o.Spec.Problem }

// UnmarshalJSON never fails. It reports unknown and malformed fields in Problem.
func (s *GarageAdminTokenSpec) UnmarshalJSON(data []byte) error {
	type plain GarageAdminTokenSpec
	*s = GarageAdminTokenSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// State returns the status fields that all kinds share, and the spec's Problem.
func (o *GarageAdminToken) State() (*meta.Summary, string) { return &o.Status.Summary, o.Spec.Problem }

// UnmarshalJSON never fails. It reports unknown and malformed fields in Problem.
func (s *GarageNodeSpec) UnmarshalJSON(data []byte) error {
	type plain GarageNodeSpec
	*s = GarageNodeSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// State returns the status fields that all kinds share, and the spec's Problem.
func (o *GarageNode) State() (*meta.Summary, string) { return &o.Status.Summary, o.Spec.Problem }

// UnmarshalJSON never fails. It reports unknown and malformed fields in Problem.
func (s *GarageReferenceGrantSpec) UnmarshalJSON(data []byte) error {
	type plain GarageReferenceGrantSpec
	*s = GarageReferenceGrantSpec{}
	s.Problem = lenient.Spec(data, (*plain)(s))
	return nil
}

// State returns the status fields that all kinds share, and the spec's Problem.
func (o *GarageReferenceGrant) State() (*meta.Summary, string) {
	return &o.Status.Summary, o.Spec.Problem
}
