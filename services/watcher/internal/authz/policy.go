// Package authz decides what a tenant's scan may use, and maintains the status of each ScanGrant. With tenancy
// enabled, a tenant is any namespace other than the release namespace.
//
// Its inputs are the NamespaceScan, the ScanGrants and the namespaces' labels. Package watch reads only the
// namespaces in the resulting Decision, and publishes the Decision's spec and grants in the Scan message, from
// which the dispatcher builds the Jobs. The decision itself, policy.authorize, does no I/O.
package authz

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// maxMessageBytes bounds the message of a condition.
const maxMessageBytes = 1000

// Settings is the value of the --tenancy flag.
type Settings struct {
	Enabled bool `json:"enabled"`
	// FallbackSecrets and IdentityAccount name the pull secrets and the ServiceAccount that the dispatcher
	// uses by default. A tenant's Jobs get them only with a grant.
	FallbackSecrets []string `json:"fallbackSecrets,omitempty"`
	IdentityAccount string   `json:"identityAccount,omitempty"`
}

// Decision is the result of validating and authorizing a scan.
type Decision struct {
	// Problem is set if the scan is invalid or denied. The only other meaningful field is then UsedGrants.
	Problem *condition.Problem
	// Spec is the scan's spec. For a tenant, its output path has been moved below the granted prefix.
	Spec *kusari.NamespaceScanSpec
	// Target is the scan's target. For a tenant, it lists every namespace by name.
	Target scanspec.Target
	// Grants is what a tenant's Jobs may use. It is nil for a scan that is not a tenant's.
	Grants *statemsg.Grants
	// UsedGrants lists the ScanGrants that allowed something. It may contain duplicates.
	UsedGrants []*stocktake.ScanGrant
}

// policy is everything besides the scan that a Decision depends on.
type policy struct {
	Settings
	releaseNamespace string
	// grants is sorted by name, so that the same grant is chosen each time when several match.
	grants []stocktake.ScanGrant
	// namespaces holds each namespace's labels. It is nil if the watcher may not list namespaces.
	namespaces nsmatch.Namespaces
}

func (p *policy) authorize(scan *kusari.NamespaceScan) Decision {
	spec, problem := scanspec.Parse(&scan.Spec)
	if problem != nil {
		return Decision{Problem: problem}
	}
	if !p.Enabled || scan.Namespace == p.releaseNamespace {
		return Decision{Spec: &scan.Spec, Target: spec.Target}
	}

	r := review{
		policy:   p,
		tenant:   scan.Namespace,
		decision: Decision{Spec: scan.Spec.DeepCopy(), Grants: &statemsg.Grants{}},
	}
	r.authorizeTarget(spec.Target)
	r.authorizeJob(spec)
	r.authorizeOutput(spec)
	r.allowFallbackSecrets()

	if len(r.denials) > 0 {
		message := redact.Text(strings.Join(r.denials, " "), maxMessageBytes)
		r.decision.Problem = &condition.Problem{Reason: kusari.ReasonRBACInsufficient, Message: message}
		return r.decision
	}
	// Adding the granted prefix can make the output path invalid.
	_, r.decision.Problem = scanspec.Parse(r.decision.Spec)
	return r.decision
}

// review builds the Decision for one tenant's scan.
type review struct {
	*policy
	// tenant is the scan's namespace.
	tenant   string
	decision Decision
	// denials holds a sentence for each thing that the scan needs and may not use.
	denials []string
}

// authorizeTarget checks every namespace that the target matches now, and replaces the target with that list.
// A namespace that matches a selector later is therefore not read until it has been authorized too.
func (r *review) authorizeTarget(target scanspec.Target) {
	for _, namespace := range target.Namespaces {
		if namespace != r.tenant {
			r.require("target.namespaces", workloadsIn(namespace))
		}
	}

	namespaces := slices.Clone(target.Namespaces)
	if target.AllNamespaces || target.NamespaceSelector != nil {
		selected, allowed := r.selectNamespaces(target)
		namespaces = append(namespaces, selected...)
		if !allowed {
			// The message does not name the namespace, because a tenant may not list namespaces.
			const format = "spec.target needs a ScanGrant from %s to Workloads in each other namespace that it " +
				"searches; or list them in target.namespaces."
			r.denials = append(r.denials, fmt.Sprintf(format, r.tenant))
		}
	}
	slices.Sort(namespaces)
	namespaces = slices.Compact(namespaces)

	target.Namespaces = namespaces
	target.AllNamespaces = false
	target.NamespaceSelector = nil
	r.decision.Target = target
	r.decision.Grants.Namespaces = namespaces
}

// selectNamespaces returns the namespaces that allNamespaces or namespaceSelector matches, and whether the
// tenant may search all of them.
func (r *review) selectNamespaces(target scanspec.Target) (selected []string, allowed bool) {
	if r.namespaces == nil {
		return nil, false
	}

	allowed = true
	for _, namespace := range slices.Sorted(maps.Keys(r.namespaces)) {
		if !target.AllNamespaces && !target.NamespaceSelector.Matches(r.namespaces[namespace]) {
			continue
		}
		selected = append(selected, namespace)
		if namespace == r.tenant {
			continue
		}
		// The loop goes on after a denial, so that the other grants are still listed as in use.
		if entry := r.useGrant(workloadsIn(namespace)); entry == nil {
			allowed = false
		}
	}
	return selected, allowed
}

func (r *review) authorizeJob(spec *scanspec.Spec) {
	if spec.ScannerImage != "" {
		r.require("mikebomImage", r.inRelease(stocktake.GrantScannerImage, spec.ScannerImage))
	}

	// A ServiceAccount in the spec needs a grant. Without a grant, the default one is simply not used.
	var account *stocktake.GrantTo
	if name := spec.Job.ServiceAccountName; name != "" {
		account = r.require("job.serviceAccountName", r.inRelease(stocktake.GrantServiceAccount, name))
	} else {
		account = r.useGrant(r.inRelease(stocktake.GrantServiceAccount, r.IdentityAccount))
	}
	r.decision.Grants.CloudIdentity = account != nil

	// The injector's annotations could ask for any Vault role, so they need a grant that names no role.
	if hasInjectorAnnotation(spec.Job.Annotations) {
		r.require("job.podAnnotations", r.inRelease(stocktake.GrantVaultRole, ""))
	}
	if needsJobSettingsGrant(r.decision.Spec.Job) {
		r.require("job", r.inRelease(stocktake.GrantJobSettings, ""))
	}
}

func hasInjectorAnnotation(annotations map[string]string) bool {
	for key := range annotations {
		if strings.HasPrefix(key, vaultref.Prefix) {
			return true
		}
	}
	return false
}

// needsJobSettingsGrant exempts two fields. maxConcurrent can only lower the number of the scan's Jobs, and
// serviceAccountName has a separate kind of grant.
func needsJobSettingsGrant(job *kusari.JobSettings) bool {
	if job == nil {
		return false
	}
	exempt := kusari.JobSettings{MaxConcurrent: job.MaxConcurrent, ServiceAccountName: job.ServiceAccountName}
	return !reflect.DeepEqual(*job, exempt)
}

// allowFallbackSecrets passes on the fallback pull secrets that are granted. The others are skipped.
func (r *review) allowFallbackSecrets() {
	grants := r.decision.Grants
	for _, name := range r.FallbackSecrets {
		if entry := r.useGrant(r.inRelease(stocktake.GrantSecret, name)); entry != nil {
			grants.FallbackPullSecrets = append(grants.FallbackPullSecrets, name)
		}
	}
}
