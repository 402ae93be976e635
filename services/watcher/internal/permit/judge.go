// Package permit decides what a tenant's scan may reach, and keeps each grant's list of users.
package permit

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Settings are the installation's.
type Settings struct {
	Enabled bool `json:"enabled"`
	// FallbackSecrets and IdentityAccount are what the dispatcher would use unasked.
	FallbackSecrets []string `json:"fallbackSecrets,omitempty"`
	IdentityAccount string   `json:"identityAccount,omitempty"`
}

// Verdict is what a scan comes to.
type Verdict struct {
	// Problem is set when it is invalid or refused. Only Used then means anything.
	Problem *statemsg.Problem
	// Spec and Target are confined as its grants say.
	Spec   *kusari.NamespaceScanSpec
	Target scanspec.Target
	Permit *statemsg.Grants
	Used   []*stocktake.ScanGrant
}

// world is what verdicts depend on.
type world struct {
	Settings
	installation string
	// grants are sorted by name, so that the same one is chosen each time.
	grants []stocktake.ScanGrant
	// namespaces holds each one's labels. It is nil where they may not be read.
	namespaces nsmatch.Namespaces
}

func (w world) judge(scan *kusari.NamespaceScan) Verdict {
	plan, problem := scanspec.Parse(&scan.Spec)
	if problem != nil {
		return Verdict{Problem: problem}
	} else if !w.Enabled || scan.Namespace == w.installation {
		return Verdict{Spec: &scan.Spec, Target: plan.Target}
	}
	t := tenant{world: w, namespace: scan.Namespace, Verdict: Verdict{Spec: scan.Spec.DeepCopy(), Permit: &statemsg.Grants{}}}
	t.confineTarget(plan.Target)
	t.checkJob(plan)
	t.confineOutput(plan)
	for _, name := range w.FallbackSecrets {
		if t.find(w.installation, stocktake.GrantSecret, name) != nil {
			t.Permit.FallbackPullSecrets = append(t.Permit.FallbackPullSecrets, name)
		}
	}
	if _, t.Problem = scanspec.Parse(t.Spec); len(t.missing) > 0 {
		t.Problem = &statemsg.Problem{Reason: kusari.ReasonRBACInsufficient, Message: redact.Text(strings.Join(t.missing, " "), 1000)}
	}
	return t.Verdict
}

// tenant is one verdict in the making.
type tenant struct {
	world
	Verdict
	namespace string
	missing   []string
}

// need is find for what the scan cannot do without. field is what asks for it.
func (t *tenant) need(field, in string, kind stocktake.GrantKind, name string) *stocktake.GrantTo {
	to := t.find(in, kind, name)
	if to == nil {
		t.missing = append(t.missing, fmt.Sprintf("spec.%s needs a ScanGrant in the namespace %s, from %s to %s.", field, in, t.namespace, strings.TrimSpace(string(kind)+" "+name)))
	}
	return to
}

// confineTarget lists the namespaces, so that one which is labelled later is not read before it is judged.
func (t *tenant) confineTarget(target scanspec.Target) {
	for _, namespace := range target.Namespaces {
		if namespace != t.namespace {
			t.need("target.namespaces", namespace, stocktake.GrantWorkloads, "")
		}
	}
	searched, refused := slices.Clone(target.Namespaces), t.namespaces == nil && (target.AllNamespaces || target.NamespaceSelector != nil)
	for _, namespace := range slices.Sorted(maps.Keys(t.namespaces)) {
		if target.AllNamespaces || target.NamespaceSelector != nil && target.NamespaceSelector.Matches(t.namespaces[namespace]) {
			searched = append(searched, namespace)
			refused = namespace != t.namespace && t.find(namespace, stocktake.GrantWorkloads, "") == nil || refused
		}
	}
	if refused { // it is not named, since a tenant may not list namespaces
		t.missing = append(t.missing, fmt.Sprintf(
			"spec.target needs a ScanGrant from %s to Workloads in each other namespace that it searches; or list them in target.namespaces.", t.namespace))
	}
	slices.Sort(searched)
	t.Permit.Namespaces = slices.Compact(searched)
	t.Target = target
	t.Target.Namespaces, t.Target.AllNamespaces, t.Target.NamespaceSelector = t.Permit.Namespaces, false, nil
}

func (t *tenant) checkJob(plan *scanspec.Plan) {
	if plan.ScannerImage != "" {
		t.need("mikebomImage", t.installation, stocktake.GrantScannerImage, plan.ScannerImage)
	}
	if account := plan.Job.ServiceAccountName; account != "" {
		t.Permit.CloudIdentity = t.need("job.serviceAccountName", t.installation, stocktake.GrantServiceAccount, account) != nil
	} else {
		t.Permit.CloudIdentity = t.find(t.installation, stocktake.GrantServiceAccount, t.IdentityAccount) != nil
	}
	// The injector's annotations could ask for any role.
	if slices.ContainsFunc(slices.Collect(maps.Keys(plan.Job.Annotations)), func(key string) bool { return strings.HasPrefix(key, vaultref.Prefix) }) {
		t.need("job.podAnnotations", t.installation, stocktake.GrantVaultRole, "")
	}
	// A lower cap takes nothing from anyone.
	if job := t.Spec.Job; job != nil && !reflect.DeepEqual(*job, kusari.JobSettings{MaxConcurrent: job.MaxConcurrent, ServiceAccountName: job.ServiceAccountName}) {
		t.need("job", t.installation, stocktake.GrantJobSettings, "")
	}
}

// confineOutput keeps a scan in its own part of a store that the installation opens for it.
func (t *tenant) confineOutput(plan *scanspec.Plan) {
	var to *stocktake.GrantTo
	store, block := plan.Output, "output."+string(plan.Output.Type)
	switch {
	case store.Type == kusari.OutputPVC:
		to = t.need(block+".claimName", t.installation, stocktake.GrantClaim, store.Root)
	case store.CloudIdentity:
		to = t.need(block+".useWorkloadIdentity", t.installation, stocktake.GrantServiceAccount, cmp.Or(plan.Job.ServiceAccountName, t.IdentityAccount))
	case store.Vault != nil:
		to = t.need("output.vault.role", t.installation, stocktake.GrantVaultRole, store.Vault.Role)
	case plan.SecretInScanNamespace:
		return
	default:
		to = t.need(block+".credentialsSecretName, without secretsFrom: ScanNamespace,", t.installation, stocktake.GrantSecret, store.Secret)
	}
	// The installation's credentials are sent there.
	if store.Endpoint != "" {
		if endpoint, err := url.Parse(store.Endpoint); err != nil || endpoint.Path != "" { // a path could name a bucket and a prefix
			t.missing = append(t.missing, "spec.output.s3.endpoint has a path, which no ScanGrant allows; give only the host.")
		}
		t.need(block+".endpoint", t.installation, stocktake.GrantEndpoint, registries.Host(store.Endpoint))
	} else if store.Type == kusari.OutputOCI {
		t.need(block+".registry", t.installation, stocktake.GrantEndpoint, registries.Host(store.Root))
	}
	if to == nil {
		return
	}
	fixed := strings.Trim(path.Clean("/"+strings.ReplaceAll(cmp.Or(to.PathPrefix, "{namespace}"), "{namespace}", t.namespace)), "/")
	host, repository, _ := strings.Cut(store.Root, "/")
	if store.Type == kusari.OutputOCI { // any path in registry is now a part of repository
		t.Spec.Output.OCI.Registry = host
	}
	switch {
	case store.Type == kusari.OutputPVC:
		t.Spec.Output.PVC.PathPrefix = below(fixed, store.Prefix)
	case store.Type == kusari.OutputS3:
		t.Spec.Output.S3.PathPrefix = below(fixed, store.Prefix)
	case to.PathPrefix == "": // a repository starts with a project that has to exist
		t.Spec.Output.OCI.Repository = strings.TrimSuffix(repository, "/"+fixed) + "/" + fixed
	default:
		t.Spec.Output.OCI.Repository = below(fixed, repository)
	}
}

// below moves a clean path below another, unless it is there.
func below(fixed, own string) string {
	if strings.HasPrefix(own+"/", fixed+"/") {
		return own
	}
	return path.Join(fixed, own)
}
