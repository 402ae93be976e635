package authz

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestOnlyATenantsScanIsRestricted(t *testing.T) {
	const override = `{target: {allNamespaces: true}, output: {type: pvc, pvc: {claimName: sboms}}}`
	tests := []struct {
		name, namespace string
		tenancy         bool
	}{
		{name: "tenancy is disabled", namespace: tenant, tenancy: false},
		{name: "the scan is in the release namespace", namespace: release, tenancy: true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			p := newPolicy()
			p.Enabled = tt.tenancy

			decision := p.authorize(newScan(t, tt.namespace, override))
			checkAllowed(t, decision)
			if decision.Grants != nil || !decision.Target.AllNamespaces {
				t.Errorf("the scan is restricted to %+v and %s", decision.Grants, decision.Target)
			}
			if diff := cmp.Diff(&newScan(t, tt.namespace, override).Spec, decision.Spec); diff != "" {
				t.Errorf("the spec was changed (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnInvalidSpecIsReportedBeforeMissingGrants(t *testing.T) {
	decision := newPolicy().authorize(newScan(t, tenant, `{scanFormat: xml, mikebomImage: scanner}`))
	if decision.Problem == nil || decision.Problem.Reason != kusari.ReasonInvalidSpec {
		t.Errorf("the problem is %+v, want InvalidSpec", decision.Problem)
	}
}

// Each scan is denied without its grants, is denied if any one of them is missing, and is allowed with all.
func TestEachSharedResourceNeedsItsGrant(t *testing.T) {
	const s3 = "output: {type: s3, s3: {bucket: b, region: r, "
	tests := []struct {
		name, override string
		needs          []stocktake.GrantTo
	}{
		{
			name:     "a PVC",
			override: `output: {type: pvc, pvc: {claimName: sboms}}`,
			needs:    []stocktake.GrantTo{to(stocktake.GrantClaim, "sboms")},
		},
		{
			name:     "a PVC, whatever secretsFrom says",
			override: `output: {type: pvc, secretsFrom: ScanNamespace, pvc: {claimName: sboms}}`,
			needs:    []stocktake.GrantTo{to(stocktake.GrantClaim, "sboms")},
		},
		{
			name:     "a Secret in the release namespace",
			override: s3 + `credentialsSecretName: keys}}`,
			needs:    []stocktake.GrantTo{to(stocktake.GrantSecret, "keys")},
		},
		{
			name:     "an S3 endpoint that is sent that Secret",
			override: s3 + `credentialsSecretName: keys, endpoint: s3.test}}`,
			needs:    []stocktake.GrantTo{to(stocktake.GrantSecret, "keys"), to(stocktake.GrantEndpoint, "s3.test")},
		},
		{
			name:     "a registry that is sent that Secret",
			override: `output: {type: oci, oci: {registry: "reg.test:5000", repository: r, credentialsSecretName: keys}}`,
			needs: []stocktake.GrantTo{
				to(stocktake.GrantSecret, "keys"),
				to(stocktake.GrantEndpoint, "reg.test:5000"),
			},
		},
		{
			name:     "the default workload identity",
			override: s3 + `useWorkloadIdentity: true}}`,
			needs:    []stocktake.GrantTo{to(stocktake.GrantServiceAccount, "identity")},
		},
		{
			name:     "the default workload identity and its endpoint, whatever secretsFrom says",
			override: s3 + `useWorkloadIdentity: true, endpoint: s3.test}, secretsFrom: ScanNamespace}`,
			needs: []stocktake.GrantTo{
				to(stocktake.GrantServiceAccount, "identity"),
				to(stocktake.GrantEndpoint, "s3.test"),
			},
		},
		{
			name:     "a Vault role and its endpoint, whatever secretsFrom says",
			override: s3 + `endpoint: s3.test}, vault: {role: upload, path: aws/creds/up}, secretsFrom: ScanNamespace}`,
			needs:    []stocktake.GrantTo{to(stocktake.GrantVaultRole, "upload"), to(stocktake.GrantEndpoint, "s3.test")},
		},
		{
			name:     "a ServiceAccount",
			override: `job: {serviceAccountName: stocktake-watcher}`,
			needs:    []stocktake.GrantTo{to(stocktake.GrantServiceAccount, "stocktake-watcher")},
		},
		{
			name:     "a scanner image",
			override: `mikebomImage: reg.test/mine`,
			needs:    []stocktake.GrantTo{to(stocktake.GrantScannerImage, "reg.test/mine")},
		},
		{
			name:     "the injector's annotations",
			override: `job: {podAnnotations: {db-creds-injector.numberly.io/mine.role: upload}}`,
			needs:    []stocktake.GrantTo{to(stocktake.GrantVaultRole, ""), to(stocktake.GrantJobSettings, "")},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			scan := newScan(t, tenant, tt.override)
			var all []missingGrant
			for i, needed := range tt.needs {
				missing := missingGrant{In: release, To: strings.TrimSpace(string(needed.Kind) + " " + needed.Name)}
				all = append(all, missing)

				others := grantIn(release, tt.needs[:i:i]...)
				others.Spec.To = append(others.Spec.To, tt.needs[i+1:]...)
				checkDenied(t, newPolicy(others).authorize(scan), missing)
			}
			checkDenied(t, newPolicy().authorize(scan), all...)
			checkAllowed(t, newPolicy(grantIn(release, tt.needs...)).authorize(scan))
		})
	}
}

func TestEveryJobSettingButMaxConcurrentNeedsAGrant(t *testing.T) {
	tests := []struct {
		job        string
		needsGrant bool
	}{
		{job: `{}`},
		{job: `{maxConcurrent: 1}`},
		{job: `{resources: {limits: {cpu: 1}}}`, needsGrant: true},
		{job: `{maxMemory: 8Gi}`, needsGrant: true},
		{job: `{timeout: 1h}`, needsGrant: true},
		{job: `{backoffLimit: 0}`, needsGrant: true},
		{job: `{nodeSelector: {pool: gpu}}`, needsGrant: true},
		{job: `{tolerations: [{operator: Exists}]}`, needsGrant: true},
		{job: `{priorityClassName: high}`, needsGrant: true},
		{job: `{podLabels: {a: b}}`, needsGrant: true},
		{job: `{podAnnotations: {a: b}}`, needsGrant: true},
		{job: `{scannerArgs: [--offline], maxConcurrent: 1}`, needsGrant: true},
	}
	for _, tt := range tests {
		t.Run(tt.job, func(t *testing.T) {
			scan := newScan(t, tenant, "job: "+tt.job)
			if tt.needsGrant {
				checkDenied(t, newPolicy().authorize(scan), missingGrant{In: release, To: "JobSettings"})
			} else {
				checkAllowed(t, newPolicy().authorize(scan))
			}
			checkAllowed(t, newPolicy(grantIn(release, to(stocktake.GrantJobSettings, ""))).authorize(scan))
		})
	}
}

func TestDefaultCredentialsAreUsedOnlyIfGranted(t *testing.T) {
	tests := []struct {
		name, override string
		granted        []stocktake.GrantTo
		wantSecrets    []string
		wantIdentity   bool
	}{
		{name: "no grant"},
		{
			name:        "one fallback Secret",
			granted:     []stocktake.GrantTo{to(stocktake.GrantSecret, "quay")},
			wantSecrets: []string{"quay"},
		},
		{
			name:        "any Secret",
			granted:     []stocktake.GrantTo{to(stocktake.GrantSecret, "")},
			wantSecrets: []string{"hub", "quay"},
		},
		{
			name:         "the identity ServiceAccount",
			granted:      []stocktake.GrantTo{to(stocktake.GrantServiceAccount, "identity")},
			wantIdentity: true,
		},
		{name: "any ServiceAccount", granted: []stocktake.GrantTo{to(stocktake.GrantServiceAccount, "")}, wantIdentity: true},
		{name: "a ServiceAccount that is not used", granted: []stocktake.GrantTo{to(stocktake.GrantServiceAccount, "mine")}},
		{
			name:         "the ServiceAccount in the spec",
			override:     `job: {serviceAccountName: mine}`,
			granted:      []stocktake.GrantTo{to(stocktake.GrantServiceAccount, "mine")},
			wantIdentity: true,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			decision := newPolicy(grantIn(release, tt.granted...)).authorize(newScan(t, tenant, tt.override))
			checkAllowed(t, decision)

			want := &statemsg.Grants{
				Namespaces:          []string{tenant},
				FallbackPullSecrets: tt.wantSecrets,
				CloudIdentity:       tt.wantIdentity,
			}
			if diff := cmp.Diff(want, decision.Grants); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
