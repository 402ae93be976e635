package authz

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func pvcOutput(pathPrefix string) string {
	return fmt.Sprintf(`output: {type: pvc, pvc: {claimName: sboms, pathPrefix: %q}}`, pathPrefix)
}

// s3Output takes more fields for the s3 block.
func s3Output(fields string) string {
	return `output: {type: s3, s3: {bucket: bucket, region: r, ` + fields + `}}`
}

func ociOutput(registry, repository string) string {
	const format = `output: {type: oci, oci: {registry: %q, repository: %q, credentialsSecretName: keys}}`
	return fmt.Sprintf(format, registry, repository)
}

// grantAnyOutput allows every kind of output, below one prefix.
func grantAnyOutput(pathPrefix string) stocktake.ScanGrant {
	return grantIn(release,
		stocktake.GrantTo{Kind: stocktake.GrantClaim, PathPrefix: pathPrefix},
		stocktake.GrantTo{Kind: stocktake.GrantSecret, PathPrefix: pathPrefix},
		stocktake.GrantTo{Kind: stocktake.GrantServiceAccount, PathPrefix: pathPrefix},
		stocktake.GrantTo{Kind: stocktake.GrantVaultRole, PathPrefix: pathPrefix},
		stocktake.GrantTo{Kind: stocktake.GrantEndpoint},
	)
}

// outputPath returns where the Jobs of an allowed scan write: the PVC, bucket or registry, and the path in it.
func outputPath(t *testing.T, decision Decision) string {
	t.Helper()
	checkAllowed(t, decision)
	spec, problem := scanspec.Parse(decision.Spec)
	if problem != nil {
		t.Fatalf("the decision's spec is invalid: %+v", problem)
	}
	return path.Join(spec.Output.Root, spec.Output.Prefix)
}

func TestASharedOutputIsMovedBelowTheGrantedPrefix(t *testing.T) {
	const teams = "teams/{namespace}"
	tests := []struct{ name, grantPrefix, output, want string }{
		{name: "the default prefix is the namespace", output: pvcOutput(""), want: "sboms/team-a"},
		{name: "a path is moved", grantPrefix: teams, output: pvcOutput("daily"), want: "sboms/teams/team-a/daily"},
		{name: "the prefix itself stays", grantPrefix: teams, output: pvcOutput("teams/team-a"), want: "sboms/teams/team-a"},
		{
			name:        "a path below the prefix stays",
			grantPrefix: teams,
			output:      pvcOutput("/teams//team-a/daily/"),
			want:        "sboms/teams/team-a/daily",
		},
		{
			name:        "another tenant's path is moved",
			grantPrefix: teams,
			output:      pvcOutput("teams/team-b"),
			want:        "sboms/teams/team-a/teams/team-b",
		},
		{name: "a path that only starts alike is moved", output: pvcOutput("team-a2"), want: "sboms/team-a/team-a2"},
		{name: "a prefix without the placeholder", grantPrefix: "/all/", output: pvcOutput("x"), want: "sboms/all/x"},
		{name: "a slash grants the whole output", grantPrefix: "/", output: pvcOutput("team-b"), want: "sboms/team-b"},
		{
			name:        "a bucket with a Secret",
			grantPrefix: teams,
			output:      s3Output(`credentialsSecretName: keys, pathPrefix: x`),
			want:        "bucket/teams/team-a/x",
		},
		{name: "a bucket with workload identity", output: s3Output(`useWorkloadIdentity: true`), want: "bucket/team-a"},
		{
			name:   "a bucket with Vault",
			output: `output: {type: s3, s3: {bucket: bucket, region: r}, vault: {role: upload, path: aws/creds/up}}`,
			want:   "bucket/team-a",
		},
		{
			name:   "the default prefix follows a repository",
			output: ociOutput("reg.test", "sboms"),
			want:   "reg.test/sboms/team-a",
		},
		{
			name:   "the default prefix is not added to a repository twice",
			output: ociOutput("reg.test", "sboms/team-a"),
			want:   "reg.test/sboms/team-a",
		},
		{
			name:   "the default prefix follows another tenant's repository",
			output: ociOutput("reg.test", "sboms/team-b"),
			want:   "reg.test/sboms/team-b/team-a",
		},
		{
			name:        "an explicit prefix precedes a repository",
			grantPrefix: teams,
			output:      ociOutput("reg.test", "sboms"),
			want:        "reg.test/teams/team-a/sboms",
		},
		{
			name:        "a path in the registry field does not escape the prefix",
			grantPrefix: teams,
			output:      ociOutput("reg.test/teams/other", "sboms"),
			want:        "reg.test/teams/team-a/teams/other/sboms",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			scan := newScan(t, tenant, tt.output)
			if got := outputPath(t, newPolicy(grantAnyOutput(tt.grantPrefix)).authorize(scan)); got != tt.want {
				t.Errorf("got %s, want %s", got, tt.want)
			}
			if diff := cmp.Diff(newScan(t, tenant, tt.output), scan); diff != "" {
				t.Errorf("the cached scan was changed (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnOutputWithTheTenantsSecretIsNotRestricted(t *testing.T) {
	scan := newScan(t, tenant, `
output:
  type: s3
  secretsFrom: ScanNamespace
  s3: {bucket: bucket, region: r, credentialsSecretName: keys, endpoint: "https://s3.test/path", pathPrefix: x}`)

	for _, p := range []*policy{newPolicy(), newPolicy(grantAnyOutput("teams"))} {
		if got := outputPath(t, p.authorize(scan)); got != "bucket/x" {
			t.Errorf("with %d grants, got %s, want bucket/x", len(p.grants), got)
		}
	}
}

func TestTheBuiltInStoreNeedsNoGrant(t *testing.T) {
	checkAllowed(t, newPolicy().authorize(newScan(t, tenant, `output: {type: catalog}`)))
}

func TestTheFirstMatchingGrantSetsThePrefix(t *testing.T) {
	p := newPolicy(grantAnyOutput("first"), grantAnyOutput("second"))
	if got := outputPath(t, p.authorize(newScan(t, tenant, pvcOutput("")))); got != "sboms/first" {
		t.Errorf("got %s, want sboms/first", got)
	}
}

func TestWorkloadIdentityUsesThePrefixOfTheServiceAccountInTheSpec(t *testing.T) {
	p := newPolicy(grantIn(release,
		stocktake.GrantTo{Kind: stocktake.GrantServiceAccount, Name: "identity", PathPrefix: "/"},
		stocktake.GrantTo{Kind: stocktake.GrantServiceAccount, Name: "mine", PathPrefix: "mine"},
	))
	scan := newScan(t, tenant, s3Output(`useWorkloadIdentity: true`)+"\njob: {serviceAccountName: mine}")
	if got := outputPath(t, p.authorize(scan)); got != "bucket/mine" {
		t.Errorf("got %s, want bucket/mine", got)
	}
}

func TestAGrantDoesNotAllowAnOutputThatCouldEscapeOrIsInvalid(t *testing.T) {
	tests := []struct{ name, grantPrefix, output, wantReason, wantMessage string }{
		{
			name:        "a path in the endpoint",
			output:      s3Output(`credentialsSecretName: keys, endpoint: "https://s3.test/sboms/teams"`),
			wantReason:  kusari.ReasonRBACInsufficient,
			wantMessage: "has a path",
		},
		{
			name:        "a parent directory in the path",
			output:      pvcOutput("team-a/../team-b"),
			wantReason:  kusari.ReasonBuildFailed,
			wantMessage: "spec.output.pvc.pathPrefix",
		},
		{
			name:        "a prefix that is not valid in a repository",
			grantPrefix: "Teams",
			output:      ociOutput("reg.test", "sboms"),
			wantReason:  kusari.ReasonBuildFailed,
			wantMessage: "spec.output.oci.repository",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			problem := newPolicy(grantAnyOutput(tt.grantPrefix)).authorize(newScan(t, tenant, tt.output)).Problem
			if problem == nil || problem.Reason != tt.wantReason || !strings.Contains(problem.Message, tt.wantMessage) {
				t.Errorf("got %+v, want %s with %q", problem, tt.wantReason, tt.wantMessage)
			}
		})
	}
}
