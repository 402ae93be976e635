package jobspec

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// secretsOf lists the Secrets that a container can read, as volumes or in its environment.
func secretsOf(pod corev1.PodSpec, c corev1.Container) []string {
	var secrets []string
	for _, mount := range c.VolumeMounts {
		if secret := volumeAt(pod, c, mount.MountPath).Secret; secret != nil {
			secrets = append(secrets, secret.SecretName)
		}
	}
	for _, source := range c.EnvFrom {
		secrets = append(secrets, source.SecretRef.Name)
	}
	return secrets
}

func TestEachContainerGetsOnlyTheCredentialsThatItNeeds(t *testing.T) {
	settings := Defaults()
	settings.Proxy = Proxy{Secret: "proxy"}
	request := requestFor(t, appRef, customScanner)
	request.PullCredentials = keyring.Keyring{{Scope: "reg.test", Password: "hunter2"}}

	job, secrets, err := Build(settings, request)
	testenv.Check(t, err)
	if len(secrets) != 1 {
		t.Fatalf("got %d Secrets, want 1", len(secrets))
	}

	var stored keyring.Keyring
	testenv.Check(t, json.Unmarshal(secrets[0].Data["logins.json"], &stored))
	expectEqual(t, "credentials in the Secret", request.PullCredentials, stored)
	if encoded := testenv.Must(json.Marshal(job))(t); bytes.Contains(encoded, []byte("hunter2")) {
		t.Errorf("the Job contains the password: %s", encoded)
	}

	pod := job.Spec.Template.Spec
	got := map[string][]string{}
	for _, c := range allContainers(pod) {
		got[c.Name] = secretsOf(pod, c)
	}
	expectEqual(t, "Secrets by container", map[string][]string{
		PullContainer:   {secrets[0].Name, "proxy"},
		ScanContainer:   nil,
		UploadContainer: {"proxy", "keys"},
	}, got)
}

func TestAnOutputInVaultNeedsTheInjectorAndNoSecret(t *testing.T) {
	settings := Defaults()
	request := requestFor(t, appRef,
		`output: {s3: {credentialsSecretName: ""}, vault: {role: " up ", path: /aws/creds/up/}}`)
	if _, _, err := Build(settings, request); err == nil || !strings.Contains(err.Error(), "injector.nri.enabled") {
		t.Errorf("without the injector: got %v, want an error that names the chart value", err)
	}

	settings.Injector = true
	pod, _ := build(t, settings, request)
	expectEqual(t, "label", "true", pod.Labels[vaultref.Label])
	expectEqual(t, "role", "up", pod.Annotations[vaultref.Prefix+"output.role"])
	expectEqual(t, "path", "aws/creds/up", pod.Annotations[vaultref.Prefix+"output.path"])
	expectEqual(t, "containers", UploadContainer, pod.Annotations[vaultref.Prefix+"output.containers"])
	expectEqual(t, "Secrets", nil, secretsOf(pod.Spec, pod.Spec.Containers[0]))
}

func TestWorkloadIdentityGoesOnlyWhereItIsNeededAndNeverToACustomScanner(t *testing.T) {
	const ecrRef = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/app:1"
	type identity struct {
		ServiceAccount string
		Clouds         []registries.Cloud
		// SkippedContainer is the value of both the EKS and the Azure annotation.
		SkippedContainer string
		AzureLabel       string
	}
	aws := []registries.Cloud{registries.AWS}
	azure := []registries.Cloud{registries.Azure}
	google := []registries.Cloud{registries.Google}

	tests := []struct {
		name   string
		clouds []registries.Cloud
		ref    string
		patch  string
		want   identity
	}{{
		name:   "the registry is in no cloud",
		clouds: aws,
		ref:    appRef,
		want:   identity{ServiceAccount: "plain"},
	}, {
		name:   "the registry is in an unlisted cloud",
		clouds: aws,
		ref:    "gcr.io/app",
		want:   identity{ServiceAccount: "plain"},
	}, {
		name:   "the registry is ECR",
		clouds: aws,
		ref:    ecrRef,
		want:   identity{ServiceAccount: "identity", Clouds: aws},
	}, {
		name:   "the scan names a ServiceAccount",
		clouds: aws,
		ref:    ecrRef,
		patch:  `job: {serviceAccountName: custom}`,
		want:   identity{ServiceAccount: "custom", Clouds: aws},
	}, {
		name:   "only the output needs the identity",
		clouds: aws,
		ref:    appRef,
		patch:  `output: {s3: {credentialsSecretName: "", useWorkloadIdentity: true}}`,
		want:   identity{ServiceAccount: "identity"},
	}, {
		name:   "AWS skips a custom scanner",
		clouds: aws,
		ref:    ecrRef,
		patch:  customScanner,
		want:   identity{ServiceAccount: "identity", Clouds: aws, SkippedContainer: ScanContainer},
	}, {
		name:   "Azure skips a custom scanner",
		clouds: azure,
		ref:    "team.azurecr.io/app",
		patch:  customScanner,
		want:   identity{ServiceAccount: "identity", Clouds: azure, SkippedContainer: ScanContainer, AzureLabel: "true"},
	}, {
		name:   "the registry is GCR",
		clouds: google,
		ref:    "gcr.io/app",
		want:   identity{ServiceAccount: "identity", Clouds: google},
	}, {
		name:   "Google cannot skip a custom scanner, so the pod gets no identity",
		clouds: google,
		ref:    "gcr.io/app",
		patch:  customScanner,
		want:   identity{ServiceAccount: "plain", SkippedContainer: ScanContainer},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			settings := Defaults()
			settings.Pod.ServiceAccountName = "plain"
			settings.Identity = Identity{ServiceAccountName: "identity", Clouds: tt.clouds}
			pod, jobTask := build(t, settings, requestFor(t, tt.ref, tt.patch))

			expectEqual(t, "identity", tt.want, identity{
				ServiceAccount:   pod.Spec.ServiceAccountName,
				Clouds:           jobTask.Clouds,
				SkippedContainer: pod.Annotations["eks.amazonaws.com/skip-containers"],
				AzureLabel:       pod.Labels["azure.workload.identity/use"],
			})
			skippedOnAzure := pod.Annotations["azure.workload.identity/skip-containers"]
			expectEqual(t, "container skipped on Azure", tt.want.SkippedContainer, skippedOnAzure)
			expectEqual(t, "automountServiceAccountToken", false, *pod.Spec.AutomountServiceAccountToken)
		})
	}
}

func TestACustomScannerCannotShareAPodWithAGoogleIdentity(t *testing.T) {
	settings := Settings{Identity: Identity{Clouds: []registries.Cloud{registries.Google}}}
	request := requestFor(t, "gcr.io/app", `{mikebomImage: custom, job: {serviceAccountName: custom}}`)
	if _, _, err := Build(settings, request); err == nil {
		t.Error("the Job was built")
	}
}
