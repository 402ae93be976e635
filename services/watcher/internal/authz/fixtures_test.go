package authz

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	release = "stocktake"
	tenant  = "team-a"
)

// selfContainedSpec needs no grant. It scans the tenant's namespace into a bucket with the tenant's own Secret.
const selfContainedSpec = `
target: {namespaces: [team-a]}
schedule: {interval: 1h}
scanFormat: cyclonedx-json
output: {type: s3, secretsFrom: ScanNamespace, s3: {bucket: b, region: r, credentialsSecretName: keys}}
`

// newScan returns a scan in which the top-level fields of a YAML override replace those of selfContainedSpec.
func newScan(t *testing.T, namespace, override string) *kusari.NamespaceScan {
	t.Helper()
	var fields, overrides map[string]any
	testenv.Check(t, yaml.Unmarshal([]byte(selfContainedSpec), &fields))
	testenv.Check(t, yaml.Unmarshal([]byte(override), &overrides))
	for name, value := range overrides {
		fields[name] = value
	}

	scan := &kusari.NamespaceScan{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "scan"}}
	testenv.Check(t, yaml.UnmarshalStrict(testenv.Must(yaml.Marshal(fields))(t), &scan.Spec))
	return scan
}

// newPolicy enables tenancy. It names the grants grant-0, grant-1 and so on.
func newPolicy(grants ...stocktake.ScanGrant) *policy {
	p := &policy{
		Settings:         Settings{Enabled: true, FallbackSecrets: []string{"hub", "quay"}, IdentityAccount: "identity"},
		releaseNamespace: release,
		namespaces: nsmatch.Namespaces{
			release:  nil,
			tenant:   {"tenant": "true", "env": "prod"},
			"team-b": {"tenant": "true"},
			"shared": {"env": "prod"},
		},
	}
	for i, grant := range grants {
		grant.Name = fmt.Sprint("grant-", i)
		grant.UID = types.UID(grant.Name)
		p.grants = append(p.grants, grant)
	}
	return p
}

// grantIn returns a grant from the tenant.
func grantIn(namespace string, to ...stocktake.GrantTo) stocktake.ScanGrant {
	return stocktake.ScanGrant{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace},
		Spec:       stocktake.ScanGrantSpec{From: []stocktake.GrantFrom{{Namespace: tenant}}, To: to},
	}
}

func to(kind stocktake.GrantKind, name string) stocktake.GrantTo {
	return stocktake.GrantTo{Kind: kind, Name: name}
}

func fromLabel(key, value string) stocktake.GrantFrom {
	return stocktake.GrantFrom{NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{key: value}}}
}

// missingGrant is a grant that a denial asks for.
type missingGrant struct {
	// In is the namespace of the grant, and To is the kind and the name.
	In, To string
}

var missingGrantPattern = regexp.MustCompile(`needs a ScanGrant in the namespace (\S+), from \S+ to (.+?)\.(?: spec|$)`)

// checkDenied checks that a decision asks for exactly these grants.
func checkDenied(t *testing.T, decision Decision, want ...missingGrant) {
	t.Helper()
	if decision.Problem == nil || decision.Problem.Reason != kusari.ReasonRBACInsufficient {
		t.Fatalf("the problem is %+v, want RBACInsufficient", decision.Problem)
	}

	var got []missingGrant
	for _, match := range missingGrantPattern.FindAllStringSubmatch(decision.Problem.Message, -1) {
		got = append(got, missingGrant{In: match[1], To: match[2]})
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("missing grants in %q (-want +got):\n%s", decision.Problem.Message, diff)
	}
}

func checkAllowed(t *testing.T, decision Decision) {
	t.Helper()
	if decision.Problem != nil {
		t.Fatalf("the scan is not allowed: %+v", decision.Problem)
	}
}
