package jobspec

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const (
	appRef        = "reg.test/app:1"
	customScanner = `mikebomImage: custom`
)

const validSpec = `
target: {namespaces: [a]}
schedule: {interval: 1h}
scanFormat: cyclonedx-json
output: {type: s3, s3: {bucket: b, region: r, credentialsSecretName: keys}}`

// requestFor returns the request for one image of a scan. The scan's spec is validSpec with a YAML patch applied.
func requestFor(t *testing.T, ref, patch string) Request {
	t.Helper()
	var spec kusari.NamespaceScanSpec
	testenv.Check(t, yaml.UnmarshalStrict([]byte(validSpec), &spec))
	testenv.Check(t, yaml.UnmarshalStrict([]byte(patch), &spec))
	parsed, problem := scanspec.Parse(&spec)
	if problem != nil {
		t.Fatal(problem)
	}
	return Request{
		Spec: parsed,
		Task: &task.Task{Image: imageref.Source{Refs: []string{ref}}, Format: parsed.Format, Output: parsed.Output},
	}
}

func build(t *testing.T, settings Settings, request Request) (corev1.PodTemplateSpec, *task.Task) {
	t.Helper()
	job, _, err := Build(settings, request)
	testenv.Check(t, err)
	return job.Spec.Template, testenv.Must(TaskOf(job))(t)
}

func allContainers(pod corev1.PodSpec) []corev1.Container {
	return slices.Concat(pod.InitContainers, pod.Containers)
}

// volumeAt returns the volume that a container mounts at dir, or the zero Volume.
func volumeAt(pod corev1.PodSpec, c corev1.Container, dir string) corev1.Volume {
	for _, mount := range c.VolumeMounts {
		for _, volume := range pod.Volumes {
			if mount.MountPath == dir && mount.Name == volume.Name {
				return volume
			}
		}
	}
	return corev1.Volume{}
}

func envValue(c corev1.Container, name string) string {
	for _, variable := range c.Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

func expectEqual[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestAScansJobSettingsReachItsJob(t *testing.T) {
	job, _, err := Build(Defaults(), requestFor(t, appRef, `
job:
  timeout: 1 day
  backoffLimit: 0
  resources: {limits: {cpu: 2, memory: 4294967296}}
  serviceAccountName: custom
  nodeSelector: {pool: batch}
  tolerations: [{key: batch, operator: Exists}]
  podLabels: {team: a}
  podAnnotations: {note: b}
  scannerArgs: ["$(HOME)"]`))
	testenv.Check(t, err)
	pod := job.Spec.Template
	scanner := pod.Spec.InitContainers[0]

	expectEqual(t, "deadline", 86400, *job.Spec.ActiveDeadlineSeconds)
	expectEqual(t, "backoff limit", 0, *job.Spec.BackoffLimit)
	expectEqual(t, "CPU limit", 2, scanner.Resources.Limits.Cpu().Value())
	expectEqual(t, "memory limit", 4<<30, scanner.Resources.Limits.Memory().Value())
	expectEqual(t, "ServiceAccount", "custom", pod.Spec.ServiceAccountName)
	expectEqual(t, "node selector", "batch", pod.Spec.NodeSelector["pool"])
	expectEqual(t, "tolerations", []corev1.Toleration{{Key: "batch", Operator: "Exists"}}, pod.Spec.Tolerations)
	expectEqual(t, "label", "a", pod.Labels["team"])
	expectEqual(t, "annotation", "b", pod.Annotations["note"])
	expectEqual(t, "last argument", "$$(HOME)", scanner.Args[len(scanner.Args)-1])
}

func TestEachContainerMountsTheCABundleInItsCertificateDirectory(t *testing.T) {
	settings := Defaults()
	settings.CABundle = "roots"
	for _, patch := range []string{`{}`, customScanner} {
		pod, _ := build(t, settings, requestFor(t, appRef, patch))
		for _, c := range allContainers(pod.Spec) {
			dir, _, _ := strings.Cut(envValue(c, "SSL_CERT_DIR"), ":")
			if bundle := volumeAt(pod.Spec, c, dir).ConfigMap; bundle == nil || bundle.Name != "roots" {
				t.Errorf("%s: %s has %v in its certificate directory %q", patch, c.Name, bundle, dir)
			}
		}
	}
}

func TestAPodIsRestrictedAndHasWritableDirectoriesForAnyUser(t *testing.T) {
	user := new(int64(1000630000))
	settings := Defaults()
	settings.Pod.RunAsUser = user
	settings.Pod.FSGroup = user
	pod, _ := build(t, settings, requestFor(t, appRef, `output: {type: pvc, s3: null, pvc: {claimName: sboms}}`))

	expectEqual(t, "pod security context", &corev1.PodSecurityContext{
		RunAsNonRoot:        new(true),
		RunAsUser:           user,
		FSGroup:             user,
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}, pod.Spec.SecurityContext)

	for _, c := range allContainers(pod.Spec) {
		expectEqual(t, "security context of "+c.Name, &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}, c.SecurityContext)
		for _, dir := range []string{"/tmp", "/workdir", "/pulled"} {
			if volumeAt(pod.Spec, c, dir).EmptyDir == nil {
				t.Errorf("%s cannot write to %s", c.Name, dir)
			}
		}
	}

	outputVolume := volumeAt(pod.Spec, pod.Spec.Containers[0], task.VolumeDir).PersistentVolumeClaim
	expectEqual(t, "output volume", &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "sboms"}, outputVolume)
}

func TestAPodOptsOutOfMeshSidecars(t *testing.T) {
	pod, _ := build(t, Defaults(), requestFor(t, appRef, `{}`))
	expectEqual(t, "Istio label", "false", pod.Labels["sidecar.istio.io/inject"])
	expectEqual(t, "Linkerd annotation", "disabled", pod.Annotations["linkerd.io/inject"])
}

func TestOnlyTheBuiltInScannerMountsTheLayerCache(t *testing.T) {
	tests := []struct {
		name  string
		patch string
		want  []string
	}{
		{name: "built-in scanner", patch: `{}`, want: []string{ScanContainer}},
		{name: "custom scanner", patch: customScanner},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			settings := Defaults()
			settings.Cache.ClaimName = "layers"
			request := requestFor(t, appRef, tt.patch)
			request.UseCache = true
			pod, _ := build(t, settings, request)

			var got []string
			for _, c := range allContainers(pod.Spec) {
				if volumeAt(pod.Spec, c, cacheDir).Name != "" {
					got = append(got, c.Name)
				}
			}
			expectEqual(t, "containers with the cache", tt.want, got)
		})
	}
}

func TestTheMemoryLimitDoublesUpToTheMaximum(t *testing.T) {
	type mebibytes struct{ Request, Limit, NextLimit int64 }
	tests := []struct {
		name      string
		patch     string
		neededMiB int64
		want      mebibytes
	}{{
		name: "the first attempt gets the defaults",
		want: mebibytes{Request: 256, Limit: 1024, NextLimit: 2048},
	}, {
		name:      "a raised limit also raises the request",
		neededMiB: 2048,
		want:      mebibytes{Request: 1024, Limit: 2048, NextLimit: 4096},
	}, {
		name:      "there is no next limit at the maximum",
		neededMiB: 4096,
		want:      mebibytes{Request: 2048, Limit: 4096},
	}, {
		name:      "a higher job.maxMemory allows another attempt",
		patch:     `job: {maxMemory: 6Gi}`,
		neededMiB: 4096,
		want:      mebibytes{Request: 2048, Limit: 4096, NextLimit: 6144},
	}, {
		name:      "job.maxMemory caps the next limit",
		patch:     `job: {maxMemory: 3Gi}`,
		neededMiB: 2048,
		want:      mebibytes{Request: 1024, Limit: 2048, NextLimit: 3072},
	}, {
		name:      "job.maxMemory caps the default limit",
		patch:     `job: {maxMemory: 512Mi}`,
		neededMiB: 2048,
		want:      mebibytes{Request: 256, Limit: 512},
	}, {
		name:  "a low limit lowers the default request",
		patch: `job: {resources: {limits: {memory: 64Mi}}}`,
		want:  mebibytes{Request: 64, Limit: 64, NextLimit: 128},
	}, {
		name:  "a high request raises the default limit",
		patch: `job: {resources: {requests: {memory: 8 GiB}}}`,
		want:  mebibytes{Request: 8192, Limit: 8192},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			settings := Defaults()
			request := requestFor(t, appRef, tt.patch)
			request.MemoryLimit = tt.neededMiB << 20
			pod, jobTask := build(t, settings, request)

			resources := pod.Spec.InitContainers[0].Resources
			expectEqual(t, "memory", tt.want, mebibytes{
				Request:   resources.Requests.Memory().Value() >> 20,
				Limit:     resources.Limits.Memory().Value() >> 20,
				NextLimit: jobTask.NextMemoryLimit >> 20,
			})
			expectEqual(t, "the caller's settings", Defaults().Pod.Resources, settings.Pod.Resources)
		})
	}
}
