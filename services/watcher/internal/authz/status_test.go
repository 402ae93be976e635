package authz

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestInUseByListsTheScansThatUseAGrant(t *testing.T) {
	// The grant is for all tenants, in the namespace team-b.
	grant := grantIn("team-b")
	grant.Spec.From = []stocktake.GrantFrom{{NamespaceSelector: &metav1.LabelSelector{}}}
	const searchesTeamB = `target: {namespaces: [team-b]}`

	type scan struct{ namespace, override string }
	tests := []struct {
		name  string
		scans []scan
		want  []string
	}{
		{name: "a scan that does not need it", scans: []scan{{namespace: tenant}}},
		{name: "a scan in the release namespace", scans: []scan{{namespace: release, override: searchesTeamB}}},
		{
			name:  "two scans, sorted",
			scans: []scan{{namespace: tenant, override: searchesTeamB}, {namespace: "shared", override: searchesTeamB}},
			want:  []string{"shared/scan", "team-a/scan"},
		},
		{
			name:  "a scan that uses it twice",
			scans: []scan{{namespace: tenant, override: `target: {namespaces: [team-b], namespaceSelector: tenant}`}},
			want:  []string{"team-a/scan"},
		},
		{
			name:  "a scan that is denied another namespace",
			scans: []scan{{namespace: tenant, override: `target: {allNamespaces: true}`}},
			want:  []string{"team-a/scan"},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var scans []kusari.NamespaceScan
			for _, scan := range tt.scans {
				scans = append(scans, *newScan(t, scan.namespace, scan.override))
			}

			updates := newPolicy(grant).statusUpdates(scans)
			if len(updates) != 1 {
				t.Fatalf("got %d updates, want 1", len(updates))
			}
			if diff := cmp.Diff(tt.want, updates[0].Status.InUseBy); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAGrantIsUpdatedOnlyWhenItsStatusChanges(t *testing.T) {
	p := newPolicy(grantIn("shared"))
	scan := newScan(t, tenant, `target: {namespaces: [shared]}`)
	var scans []kusari.NamespaceScan
	for i := range maxInUseBy + 1 {
		scan.Name = fmt.Sprint("scan-", i)
		scans = append(scans, *scan)
	}

	p.grants[0] = *p.statusUpdates(scans)[0]
	if got := len(p.grants[0].Status.InUseBy); got != maxInUseBy {
		t.Errorf("inUseBy has %d entries, want %d", got, maxInUseBy)
	}
	if updates := p.statusUpdates(scans); len(updates) != 0 {
		t.Error("an unchanged status is written again")
	}
	if updates := p.statusUpdates(nil); len(updates) != 1 || len(updates[0].Status.InUseBy) != 0 {
		t.Error("inUseBy is not cleared after the scans were deleted")
	}
}

func TestTheValidConditionNamesEachEntryThatCanMatchNothing(t *testing.T) {
	tests := []struct {
		name                 string
		spec                 stocktake.ScanGrantSpec
		cannotListNamespaces bool
		// wantMessage is empty for a valid grant.
		wantMessage string
	}{
		{
			name: "a valid grant",
			spec: stocktake.ScanGrantSpec{
				From: []stocktake.GrantFrom{{Namespace: tenant}, fromLabel("tenant", "true")},
				To: []stocktake.GrantTo{
					to(stocktake.GrantScannerImage, "reg.test/*"),
					to(stocktake.GrantScannerImage, ""),
				},
			},
		},
		{
			name:        "a malformed selector",
			spec:        stocktake.ScanGrantSpec{From: []stocktake.GrantFrom{{NamespaceSelector: malformedSelector}}},
			wantMessage: `spec.from[0].namespaceSelector matches nothing: "Equals" is not a valid`,
		},
		{
			name:                 "a selector under watchNamespaces",
			spec:                 stocktake.ScanGrantSpec{From: []stocktake.GrantFrom{fromLabel("tenant", "true")}},
			cannotListNamespaces: true,
			wantMessage:          "spec.from[0].namespaceSelector matches nothing under the chart's watchNamespaces",
		},
		{
			name:        "a wildcard as a namespace",
			spec:        stocktake.ScanGrantSpec{From: []stocktake.GrantFrom{{Namespace: tenant}, {Namespace: "team-*"}}},
			wantMessage: `spec.from[1].namespace is "team-*"`,
		},
		{
			name:        "an invalid scanner pattern",
			spec:        stocktake.ScanGrantSpec{To: []stocktake.GrantTo{to(stocktake.GrantScannerImage, "^.+$")}},
			wantMessage: `spec.to[0].name is "^.+$"`,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			p := newPolicy()
			if tt.cannotListNamespaces {
				p.namespaces = nil
			}
			got := p.validCondition(&stocktake.ScanGrant{ObjectMeta: metav1.ObjectMeta{Generation: 7}, Spec: tt.spec})

			want := metav1.Condition{Type: "Valid", Status: metav1.ConditionTrue, Reason: "Valid", ObservedGeneration: 7}
			if tt.wantMessage != "" {
				want.Status = metav1.ConditionFalse
				want.Reason = "InvalidSpec"
				want.Message = got.Message
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if !strings.HasPrefix(got.Message, tt.wantMessage) {
				t.Errorf("the message is %q, want %q", got.Message, tt.wantMessage)
			}
		})
	}
}
