package authz

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestAnAllowedTargetBecomesAListOfNamespaces(t *testing.T) {
	everywhere := []stocktake.ScanGrant{grantIn("shared"), grantIn(release), grantIn("team-b")}
	tests := []struct {
		name, target string
		grants       []stocktake.ScanGrant
		want         []string
	}{
		{name: "the tenant's namespace needs no grant", target: `{namespaces: [team-a]}`, want: []string{tenant}},
		{
			name:   "a grant with no entries allows Workloads",
			target: `{namespaces: [team-a, shared]}`,
			grants: []stocktake.ScanGrant{grantIn("shared")},
			want:   []string{"shared", tenant},
		},
		{
			name:   "a grant may name Workloads",
			target: `{namespaces: [shared]}`,
			grants: []stocktake.ScanGrant{grantIn("shared", to(stocktake.GrantWorkloads, ""))},
			want:   []string{"shared"},
		},
		{
			name:   "a selector that matches only the tenant needs no grant",
			target: `{namespaceSelector: "env=prod,tenant=true"}`,
			want:   []string{tenant},
		},
		{
			name:   "a selector is combined with the listed namespaces",
			target: `{namespaces: [team-b, shared], namespaceSelector: env=prod}`,
			grants: everywhere,
			want:   []string{"shared", tenant, "team-b"},
		},
		{name: "a selector that matches nothing searches nothing", target: `{namespaceSelector: env=none}`},
		{
			name:   "all namespaces are listed",
			target: `{allNamespaces: true}`,
			grants: everywhere,
			want:   []string{"shared", release, tenant, "team-b"},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			decision := newPolicy(tt.grants...).authorize(newScan(t, tenant, "target: "+tt.target))
			checkAllowed(t, decision)

			if decision.Target.AllNamespaces || decision.Target.NamespaceSelector != nil {
				t.Errorf("the target could match more namespaces later: %s", decision.Target)
			}
			if diff := cmp.Diff(tt.want, decision.Target.Namespaces); diff != "" {
				t.Errorf("Target.Namespaces (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(tt.want, decision.Grants.Namespaces); diff != "" {
				t.Errorf("Grants.Namespaces (-want +got):\n%s", diff)
			}
		})
	}
}

func TestEachListedNamespaceNeedsAWorkloadsGrantInIt(t *testing.T) {
	tests := []struct {
		name  string
		grant stocktake.ScanGrant
	}{
		{name: "the grant is in the release namespace", grant: grantIn(release)},
		{name: "the grant is in the tenant's namespace", grant: grantIn(tenant)},
		{name: "the grant is for another kind", grant: grantIn("shared", to(stocktake.GrantSecret, ""))},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			scan := newScan(t, tenant, `target: {namespaces: [team-a, team-b, shared]}`)
			decision := newPolicy(tt.grant, grantIn("team-b")).authorize(scan)
			checkDenied(t, decision, missingGrant{In: "shared", To: "Workloads"})
		})
	}
}

func TestADeniedSelectorDoesNotRevealNamespaces(t *testing.T) {
	tests := []struct {
		name, target         string
		cannotListNamespaces bool
	}{
		{name: "a namespace selector", target: `{namespaceSelector: env=prod}`},
		{name: "all namespaces", target: `{allNamespaces: true}`},
		{name: "a label selector alone", target: `{labelSelector: "!none"}`},
		{name: "a selector under watchNamespaces", target: `{namespaceSelector: env=none}`, cannotListNamespaces: true},
		{name: "all namespaces under watchNamespaces", target: `{allNamespaces: true}`, cannotListNamespaces: true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			// Only the namespace "shared" has no grant.
			p := newPolicy(grantIn(release), grantIn("team-b"))
			if tt.cannotListNamespaces {
				p.namespaces = nil
			}

			decision := p.authorize(newScan(t, tenant, "target: "+tt.target))
			checkDenied(t, decision)
			message := decision.Problem.Message
			if !strings.Contains(message, "in each other namespace") || strings.Contains(message, "shared") {
				t.Errorf("the message is %q", message)
			}
		})
	}
}
