package jobspec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
)

// Identity is how Jobs come by a cloud's identity.
type Identity struct {
	// Clouds are those whose registries are logged in to with it.
	Clouds []registries.Cloud `json:"clouds,omitempty"`
	// ServiceAccountName has it. Jobs that need none run as another.
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}

// Google's metadata server answers every container of a pod, where the other clouds mount a token
// in each and can leave one out.
const wholePod = "Google Cloud would give the pod's identity to mikebomImage too"

// grant gives a pod the identity that its image or its output needs, and keeps it from a user's scanner.
func (i Identity) grant(pod *Pod, request Request) error {
	t, own, usersScanner := request.Task, request.Plan.Job.ServiceAccountName, request.Plan.ScannerImage != ""
	storeCloud := registries.CloudOf(t.Output.Root)
	exposed := usersScanner && (slices.Contains(i.Clouds, registries.Google) || t.Output.CloudIdentity && storeCloud == registries.Google)
	if exposed && (own != "" || t.Output.CloudIdentity) {
		return errors.New("spec.mikebomImage is set beside useWorkloadIdentity or job.serviceAccountName: " + wholePod + "; use the built-in scanner, or Secrets")
	}
	for _, repository := range t.Repositories() {
		switch cloud := registries.CloudOf(repository); {
		case cloud == "" || slices.Contains(t.Clouds, cloud):
		case !slices.Contains(i.Clouds, cloud):
			t.CredentialWarnings = append(t.CredentialWarnings, fmt.Sprintf("the chart's workloadIdentity.clouds does not list %s", cloud))
		case request.Permit != nil && !request.Permit.CloudIdentity:
			t.CredentialWarnings = append(t.CredentialWarnings, "workload identity was not used, since no ScanGrant gives the ServiceAccount "+i.ServiceAccountName)
		case exposed:
			t.CredentialWarnings = append(t.CredentialWarnings, "workload identity was not used, since "+wholePod)
		default:
			t.Clouds = append(t.Clouds, cloud)
		}
	}
	t.CredentialWarnings = slices.Compact(t.CredentialWarnings)
	if len(t.Clouds) > 0 || t.Output.CloudIdentity {
		own = cmp.Or(own, i.ServiceAccountName)
	}
	pod.ServiceAccountName = cmp.Or(own, pod.ServiceAccountName)
	if slices.Contains(t.Clouds, registries.Azure) || t.Output.CloudIdentity && storeCloud == registries.Azure {
		pod.Labels["azure.workload.identity/use"] = "true"
	}
	if usersScanner {
		pod.Annotations["eks.amazonaws.com/skip-containers"] = ScanContainer
		pod.Annotations["azure.workload.identity/skip-containers"] = ScanContainer
	}
	return nil
}
