package authz

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var malformedSelector = &metav1.LabelSelector{
	MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "team", Operator: "Equals"}},
}

func TestWhichGrantsApplyToATenant(t *testing.T) {
	setFrom := func(from ...stocktake.GrantFrom) func(*policy) {
		return func(p *policy) { p.grants[0].Spec.From = from }
	}
	tests := []struct {
		name string
		// edit changes a policy whose only grant allows the scan.
		edit        func(*policy)
		wantAllowed bool
	}{
		{name: "from the tenant", edit: func(*policy) {}, wantAllowed: true},
		{name: "from another namespace", edit: setFrom(stocktake.GrantFrom{Namespace: "team-b"})},
		{name: "from a wildcard, which is not supported", edit: setFrom(stocktake.GrantFrom{Namespace: "*"})},
		{name: "from a selector that matches", edit: setFrom(fromLabel("tenant", "true")), wantAllowed: true},
		{name: "from a selector that does not match", edit: setFrom(fromLabel("env", "test"))},
		{name: "from a malformed selector", edit: setFrom(stocktake.GrantFrom{NamespaceSelector: malformedSelector})},
		{
			name:        "from a malformed selector and the tenant",
			edit:        setFrom(stocktake.GrantFrom{NamespaceSelector: malformedSelector}, fromLabel("tenant", "true")),
			wantAllowed: true,
		},
		{
			name: "from a selector while namespaces cannot be listed",
			edit: func(p *policy) {
				p.grants[0].Spec.From = []stocktake.GrantFrom{{NamespaceSelector: &metav1.LabelSelector{}}}
				p.namespaces = nil
			},
		},
		{
			name:        "from the tenant while namespaces cannot be listed",
			edit:        func(p *policy) { p.namespaces = nil },
			wantAllowed: true,
		},
		{name: "created by the tenant in its namespace", edit: func(p *policy) { p.grants[0].Namespace = tenant }},
		{name: "being deleted", edit: func(p *policy) { p.grants[0].DeletionTimestamp = &metav1.Time{} }},
		{name: "with no entries, which allows only Workloads", edit: func(p *policy) { p.grants[0].Spec.To = nil }},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			p := newPolicy(grantIn(release, to(stocktake.GrantClaim, "sboms")))
			tt.edit(p)

			decision := p.authorize(newScan(t, tenant, `output: {type: pvc, pvc: {claimName: sboms}}`))
			if tt.wantAllowed {
				checkAllowed(t, decision)
			} else {
				checkDenied(t, decision, missingGrant{In: release, To: "PersistentVolumeClaim sboms"})
			}
		})
	}
}
