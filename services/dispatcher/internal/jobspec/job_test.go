package jobspec

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const inECR = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/app:1"

// requestFor lays a YAML fragment over a valid spec.
func requestFor(t *testing.T, ref, fragment string) Request {
	t.Helper()
	var spec kusari.NamespaceScanSpec
	const valid = `{target: {namespaces: [a]}, schedule: {interval: 1h}, scanFormat: cyclonedx-json, output: {type: s3, s3: {bucket: b, region: r, credentialsSecretName: keys}}}`
	testenv.Check(t, yaml.UnmarshalStrict([]byte(valid), &spec))
	testenv.Check(t, yaml.UnmarshalStrict([]byte(fragment), &spec))
	plan, problem := scanspec.Parse(&spec)
	if problem != nil {
		t.Fatal(problem)
	}
	return Request{Plan: plan, Task: &task.Task{Image: imageref.Source{Refs: []string{ref}}, Format: plan.Format, Output: plan.Output}}
}

func build(t *testing.T, settings Settings, request Request) (corev1.PodTemplateSpec, *task.Task) {
	t.Helper()
	job, _, err := Build(settings, request)
	testenv.Check(t, err)
	return job.Spec.Template, testenv.Must(TaskOf(job))(t)
}

func TestEachContainerGetsOnlyItsOwnCredentials(t *testing.T) {
	settings := Defaults()
	settings.CABundle, settings.Proxy = "roots", Proxy{Secret: "the-proxy"}
	request := requestFor(t, "reg.test/app:1", `mikebomImage: theirs`)
	request.Logins = keyring.Keyring{{Scope: "reg.test", Password: "hunter2"}}
	job, secrets, err := Build(settings, request)
	testenv.Check(t, err)
	if strings.Contains(fmt.Sprint(job), "hunter2") || len(secrets) != 1 || !strings.Contains(string(secrets[0].Data["logins.json"]), "hunter2") {
		t.Errorf("the password is not in one Secret alone: %v, %v", job, secrets)
	}
	pod := job.Spec.Template.Spec
	for _, c := range append(pod.InitContainers, pod.Containers...) {
		var got []string
		for _, part := range []string{"pull-logins", "keys", "the-proxy", "SSL_CERT_DIR"} {
			if strings.Contains(string(testenv.Must(json.Marshal(c))(t)), `"`+part+`"`) {
				got = append(got, part)
			}
		}
		want := map[string]string{PullContainer: "pull-logins the-proxy SSL_CERT_DIR", ScanContainer: "SSL_CERT_DIR", UploadContainer: "keys the-proxy SSL_CERT_DIR"}
		if strings.Join(got, " ") != want[c.Name] {
			t.Errorf("%s has %v", c.Name, got)
		}
	}
}

func TestAnOutputInVaultNeedsTheInjectorAndNoSecret(t *testing.T) {
	settings, request := Defaults(), requestFor(t, "reg.test/app:1", `output: {s3: {credentialsSecretName: ""}, vault: {role: " up ", path: /aws/creds/up/}}`)
	if _, _, err := Build(settings, request); err == nil || !strings.Contains(err.Error(), "injector.nri.enabled") {
		t.Errorf("without the injector: %v", err)
	}
	settings.Injector = true
	pod, _ := build(t, settings, request)
	for _, part := range []string{"vault-db-injector:true", "/output.role:up ", "/output.path:aws/creds/up ", "/output.containers:" + UploadContainer + " "} {
		if !strings.Contains(fmt.Sprint(pod.Labels, pod.Annotations), part) || len(pod.Spec.Containers[0].EnvFrom) > 0 {
			t.Errorf("want %s, and no Secret, in %v", part, pod)
		}
	}
}

func TestAnIdentityGoesOnlyWhereItIsNeededAndNeverToAUsersScanner(t *testing.T) {
	const role = `output: {s3: {credentialsSecretName: "", useWorkloadIdentity: true}}`
	for _, c := range []struct {
		cloud               registries.Cloud
		ref, fragment, want string
	}{
		{registries.AWS, "reg.test/app", `{}`, "plain []"},
		{registries.AWS, "gcr.io/app", `{}`, "plain []"},
		{registries.AWS, inECR, `{}`, "identity [aws]"},
		{registries.AWS, inECR, `job: {serviceAccountName: own}`, "own [aws]"},
		{registries.AWS, "reg.test/app", role, "identity []"},
		{registries.AWS, inECR, `mikebomImage: theirs`, "identity [aws] mikebom-scan mikebom-scan"},
		{registries.Azure, "team.azurecr.io/app", `mikebomImage: theirs`, "identity [azure] mikebom-scan mikebom-scan true"},
		{registries.Google, "gcr.io/app", `{}`, "identity [google]"},
		{registries.Google, "gcr.io/app", `mikebomImage: theirs`, "plain [] mikebom-scan mikebom-scan"},
	} {
		settings := Defaults()
		settings.Pod.ServiceAccountName, settings.Identity = "plain", Identity{ServiceAccountName: "identity", Clouds: []registries.Cloud{c.cloud}}
		pod, job := build(t, settings, requestFor(t, c.ref, c.fragment))
		got := fmt.Sprintln(pod.Spec.ServiceAccountName, job.Clouds, pod.Annotations["eks.amazonaws.com/skip-containers"],
			pod.Annotations["azure.workload.identity/skip-containers"], pod.Labels["azure.workload.identity/use"])
		if strings.TrimSpace(got) != c.want || *pod.Spec.AutomountServiceAccountToken {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	onGoogle := Settings{Identity: Identity{Clouds: []registries.Cloud{registries.Google}}}
	if _, _, err := Build(onGoogle, requestFor(t, "gcr.io/app", `{mikebomImage: theirs, job: {serviceAccountName: own}}`)); err == nil {
		t.Error("a user's scanner shares a pod with a Google identity")
	}
}

// mounted returns the volume that a container has at dir, or a zero one.
func mounted(pod corev1.PodSpec, c corev1.Container, dir string) corev1.Volume {
	for _, volume := range pod.Volumes {
		if slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == volume.Name && m.MountPath == dir }) {
			return volume
		}
	}
	return corev1.Volume{}
}

func TestEachContainerFindsTheCABundleWhereItLooks(t *testing.T) {
	settings := Defaults()
	settings.CABundle = "roots"
	pod, _ := build(t, settings, requestFor(t, "reg.test/app:1", `{}`))
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if !slices.ContainsFunc(c.Env, func(v corev1.EnvVar) bool {
			dir, _, _ := strings.Cut(v.Value, ":")
			bundle := mounted(pod.Spec, c, dir).ConfigMap
			return v.Name == "SSL_CERT_DIR" && bundle != nil && bundle.Name == "roots"
		}) {
			t.Errorf("%s has %v and %v", c.Name, c.Env, c.VolumeMounts)
		}
	}
}

func TestARestrictedPodOfAnyUserHasPlacesToWrite(t *testing.T) {
	settings, user := Defaults(), new(int64(1000630000))
	settings.Pod.RunAsUser, settings.Pod.FSGroup = user, user
	request := requestFor(t, "reg.test/app:1", `output: {type: pvc, s3: null, pvc: {claimName: sboms}}`)
	pod, _ := build(t, settings, request)
	if diff := cmp.Diff(&corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: user, FSGroup: user, FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}, pod.Spec.SecurityContext); diff != "" {
		t.Error(diff)
	}
	for _, c := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if diff := cmp.Diff(&corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}, c.SecurityContext); diff != "" {
			t.Errorf("%s: %s", c.Name, diff)
		}
		for _, dir := range []string{"/tmp", "/workdir", "/pulled"} {
			if mounted(pod.Spec, c, dir).EmptyDir == nil {
				t.Errorf("%s cannot write to %s", c.Name, dir)
			}
		}
	}
	if claim := mounted(pod.Spec, pod.Spec.Containers[0], task.VolumeDir).PersistentVolumeClaim; claim == nil || claim.ClaimName != "sboms" {
		t.Errorf("the upload has the claim %v", claim)
	}
}

func TestAPodAsksMeshesForNoSidecar(t *testing.T) {
	pod, _ := build(t, Defaults(), requestFor(t, "reg.test/app:1", `{}`))
	if pod.Labels["sidecar.istio.io/inject"] != "false" || pod.Annotations["linkerd.io/inject"] != "disabled" {
		t.Errorf("got %v and %v", pod.Labels, pod.Annotations)
	}
}

func TestOnlyTheBuiltInScannerMountsTheCache(t *testing.T) {
	settings := Defaults()
	settings.Cache.ClaimName = "layers"
	for fragment, want := range map[string]string{`{}`: ScanContainer, `mikebomImage: theirs`: ""} {
		request := requestFor(t, "reg.test/app:1", fragment)
		request.Cache = true
		pod, _ := build(t, settings, request)
		var got string
		for _, c := range append(pod.Spec.InitContainers, pod.Spec.Containers...) {
			if strings.Contains(fmt.Sprint(c.VolumeMounts), cacheDir) {
				got += c.Name
			}
		}
		if got != want {
			t.Errorf("%s: %q mounts it", fragment, got)
		}
	}
}

func TestMemory(t *testing.T) {
	for _, c := range []struct {
		fragment string
		needed   int64
		// want is the request, the limit and the next limit, in MiB.
		want [3]int64
	}{
		{`{}`, 0, [3]int64{256, 1024, 2048}},
		{`{}`, 2048, [3]int64{1024, 2048, 4096}},
		{`{}`, 4096, [3]int64{2048, 4096, 0}},
		{`job: {maxMemory: 3Gi}`, 2048, [3]int64{1024, 2048, 3072}},
		{`job: {maxMemory: 512Mi}`, 2048, [3]int64{256, 512, 0}},
		{`job: {resources: {limits: {memory: 64Mi}}}`, 0, [3]int64{64, 64, 128}},
		{`job: {resources: {requests: {memory: 8 GiB}}}`, 0, [3]int64{8192, 8192, 0}},
	} {
		settings, request := Defaults(), requestFor(t, "app", c.fragment)
		request.Memory = c.needed << 20
		pod, job := build(t, settings, request)
		resources := pod.Spec.InitContainers[0].Resources
		if got := [3]int64{resources.Requests.Memory().Value() >> 20, resources.Limits.Memory().Value() >> 20, job.NextMemoryLimit >> 20}; got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
		if settings.Pod.Resources.Limits.Memory().String() != "1Gi" {
			t.Errorf("%+v changed the installation's settings", c)
		}
	}
}
