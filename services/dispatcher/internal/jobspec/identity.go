package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
)

// Identity configures workload identity for Jobs.
type Identity struct {
	// Clouds lists the clouds whose registries are accessed with workload identity.
	Clouds []registries.Cloud `json:"clouds,omitempty"`
	// ServiceAccountName is the ServiceAccount that has the identity. Only Jobs that need the identity use it.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}

// Google's metadata server answers every container of a pod. The other clouds mount a token in each
// container, and can skip one.
const googleSharesIdentity = "Google Cloud would give the pod's identity to mikebomImage too"

// apply gives the pod the identity that its image or its output needs, and keeps it from a custom scanner.
func (i Identity) apply(pod *Pod, request Request) error {
	jobTask := request.Task
	serviceAccount := request.Spec.Job.ServiceAccountName
	outputUses := func(cloud registries.Cloud) bool {
		return jobTask.Output.CloudIdentity && registries.CloudOf(jobTask.Output.Root) == cloud
	}

	onGoogle := slices.Contains(i.Clouds, registries.Google) || outputUses(registries.Google)
	scannerWouldGetIdentity := onGoogle && request.hasCustomScanner()
	if scannerWouldGetIdentity && (serviceAccount != "" || jobTask.Output.CloudIdentity) {
		return errors.New("spec.mikebomImage is set together with useWorkloadIdentity or job.serviceAccountName: " +
			googleSharesIdentity + "; use the built-in scanner, or Secrets")
	}

	if jobTask.UsesRegistry() {
		i.selectClouds(request, scannerWouldGetIdentity)
	}
	if len(jobTask.Clouds) > 0 || jobTask.Output.CloudIdentity {
		serviceAccount = cmp.Or(serviceAccount, i.ServiceAccountName)
	}
	pod.ServiceAccountName = cmp.Or(serviceAccount, pod.ServiceAccountName)

	if slices.Contains(jobTask.Clouds, registries.Azure) || outputUses(registries.Azure) {
		pod.Labels["azure.workload.identity/use"] = "true"
	}
	if request.hasCustomScanner() {
		pod.Annotations["eks.amazonaws.com/skip-containers"] = ScanContainer
		pod.Annotations["azure.workload.identity/skip-containers"] = ScanContainer
	}
	return nil
}

// selectClouds adds to the task each cloud that hosts the image, or a warning if the Job may not use that
// cloud's identity.
func (i Identity) selectClouds(request Request, scannerWouldGetIdentity bool) {
	jobTask := request.Task
	warnings := jobTask.CredentialWarnings
	for _, repository := range jobTask.Repositories() {
		cloud := registries.CloudOf(repository)
		if cloud == "" || slices.Contains(jobTask.Clouds, cloud) {
			continue
		}
		switch {
		case !slices.Contains(i.Clouds, cloud):
			warnings = append(warnings, fmt.Sprintf("the chart's workloadIdentity.clouds does not list %s", cloud))
		case request.Grants != nil && !request.Grants.CloudIdentity:
			warnings = append(warnings,
				"workload identity was not used, since no ScanGrant gives the ServiceAccount "+i.ServiceAccountName)
		case scannerWouldGetIdentity:
			warnings = append(warnings, "workload identity was not used, since "+googleSharesIdentity)
		default:
			jobTask.Clouds = append(jobTask.Clouds, cloud)
		}
	}
	jobTask.CredentialWarnings = slices.Compact(warnings)
}
