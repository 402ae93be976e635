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

func TestHowAGrantEntryMatchesAName(t *testing.T) {
	const (
		secret   = stocktake.GrantSecret
		endpoint = stocktake.GrantEndpoint
		scanner  = stocktake.GrantScannerImage
	)
	tests := []struct {
		name      string
		entry     stocktake.GrantTo
		requested string
		want      bool
	}{
		{name: "no name matches any name", entry: to(secret, ""), requested: "keys", want: true},
		{name: "the same name", entry: to(secret, "keys"), requested: "keys", want: true},
		{name: "a longer name", entry: to(secret, "keys"), requested: "keys-2"},
		{name: "a Secret's name is not a pattern", entry: to(secret, "*"), requested: "keys"},
		{name: "one Vault role is not every role", entry: to(stocktake.GrantVaultRole, "upload"), requested: ""},
		{name: "an endpoint as a URL", entry: to(endpoint, "https://S3.test:9000/"), requested: "s3.test:9000", want: true},
		{name: "an endpoint on another port", entry: to(endpoint, "s3.test"), requested: "s3.test:9000"},
		{name: "an endpoint in another domain", entry: to(endpoint, "s3.test"), requested: "s3.test.example"},
		{name: "a scanner pattern", entry: to(scanner, "reg.test/tools/*"), requested: "reg.test/tools/a:1", want: true},
		{name: "a scanner outside the pattern", entry: to(scanner, "reg.test/tools/*"), requested: "reg.test/mine:1"},
		{name: "an invalid scanner pattern", entry: to(scanner, "^.+$"), requested: "reg.test/mine:1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := matchesName(&tt.entry, tt.requested); got != tt.want {
				t.Errorf("got %t, want %t", got, tt.want)
			}
		})
	}
}
