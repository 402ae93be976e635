package jobspec

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// pvcLabelPrefix, followed by the hash of a PVC's name, labels the pods that must share a node because they
// share that PVC. The chart puts the same label on the catalog's pod.
const pvcLabelPrefix = "claim.stocktake.dev/"

// These opt a pod out of service meshes. A mesh's sidecar starts after the init containers that need
// the network, and never exits.
var (
	noMeshLabels = map[string]string{
		"sidecar.istio.io/inject":   "false",
		"kuma.io/sidecar-injection": "disabled",
	}
	noMeshAnnotations = map[string]string{
		"linkerd.io/inject":                   "disabled",
		"consul.hashicorp.com/connect-inject": "false",
	}
)

func podTemplate(settings Settings, request Request, jobLabels map[string]string) corev1.PodTemplateSpec {
	pod := settings.Pod
	taskAnnotation := map[string]string{task.Annotation: request.Task.Encode()}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{
			Labels:      merge(noMeshLabels, pod.Labels, jobLabels),
			Annotations: merge(noMeshAnnotations, pod.Annotations, taskAnnotation),
		},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			ServiceAccountName:            pod.ServiceAccountName,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			ImagePullSecrets:              pod.ImagePullSecrets,
			NodeSelector:                  merge(map[string]string{corev1.LabelOSStable: "linux"}, pod.NodeSelector),
			Tolerations:                   pod.Tolerations,
			PriorityClassName:             pod.PriorityClassName,
			TerminationGracePeriodSeconds: new(int64(10)),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true),
				RunAsUser:    pod.RunAsUser,
				FSGroup:      pod.FSGroup,
				// By default, kubelet would walk every stored SBOM before each Job.
				FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
				SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}
	podBuilder{spec: &template.Spec, settings: settings, request: request}.addContainers()

	if request.OutputSingleNode {
		colocate(&template, request.Task.Output.Root)
	}
	// The cache's affinity replaces the output's, because more Jobs share the cache than any one output.
	if request.CacheSingleNode {
		colocate(&template, settings.Cache.ClaimName)
	}
	return template
}

// colocate schedules the pod on the same node as the other pods that mount the PVC. The first such pod
// matches its own affinity term, so the scheduler may put it on any node.
func colocate(template *corev1.PodTemplateSpec, pvcName string) {
	label := pvcLabelPrefix + names.Hash(pvcName)
	template.Labels[label] = ""
	template.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{label: ""}},
			TopologyKey:   corev1.LabelHostname,
		}},
	}}
}
