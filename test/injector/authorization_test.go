package injector

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/test/harness"
)

// The unit tests of the annotation package cover the other kinds of invalid annotation.
func (f *fixture) testAdmission(t *testing.T) {
	namespace := f.Namespace(t)
	role := f.vault.DatabaseRole(t, namespace, "1h", "2h")
	f.vault.Allow(t, role+"-other-account", namespace, "other", "none")
	f.vault.Allow(t, role+"-other-namespace", "other", "default", "none")
	f.vault.Write(t, "auth/kubernetes/role/"+role+"-other-policy", harness.Fields{
		"bound_service_account_names":      "*",
		"bound_service_account_namespaces": "*",
		"token_policies":                   role,
	})

	tests := []struct {
		name        string
		annotations []string
		wantCause   string
	}{{
		name:      "the label without annotations",
		wantCause: "asks for 0 credentials",
	}, {
		name:        "a missing role",
		annotations: []string{"db.role", "app-absent"},
		wantCause:   "there is no role",
	}, {
		name: "a second role that binds another ServiceAccount",
		annotations: []string{
			"a.role", role,
			"b.role", role + "-other-account", "b.env-key-dbuser", "U", "b.env-key-dbpassword", "P",
		},
		wantCause: "other-account does not bind the ServiceAccount",
	}, {
		name:        "a role that binds another namespace",
		annotations: []string{"db.role", role + "-other-namespace"},
		wantCause:   "other-namespace does not bind",
	}, {
		name:        "a role without the policy of the same name",
		annotations: []string{"db.role", role + "-other-policy"},
		wantCause:   "must list a policy of the same name",
	}}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			f.checkAdmissionFails(t, newPod(namespace, tc.annotations...), tc.wantCause)
		})
	}
}

// addUnlabelledCopy creates a pod with the original's placeholders and the given mapping annotation. The pod lacks the
// injector's label, so the webhook never sees it.
func (f *fixture) addUnlabelledCopy(
	t *testing.T, original *corev1.Pod, namespace, serviceAccount, annotation string,
) *corev1.Pod {
	pod := harness.NewPod(namespace, "app")
	pod.Annotations = map[string]string{mappingAnnotation: annotation}
	pod.Spec.NodeName = nodeName
	pod.Spec.ServiceAccountName = serviceAccount
	pod.Spec.Containers[0].Env = original.Spec.Containers[0].Env
	f.Add(t, pod)
	return pod
}

func (f *fixture) checkFailuresAtLeast(t *testing.T, reason string, want float64) {
	t.Helper()
	if got := f.Services["nri"].Metric("vdbi_nri_unwrap_failures_total", "reason", reason); got < want {
		t.Errorf("got %v failures with the reason %s, want at least %v", got, reason, want)
	}
}

func (f *fixture) testForgedAnnotation(t *testing.T) {
	original, role := f.addPod(t)
	annotation := original.Annotations[mappingAnnotation]
	otherNamespace := f.Namespace(t)
	f.AddYAML(t, original.Namespace, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: other}}")

	inOtherNamespace := f.addUnlabelledCopy(t, original, otherNamespace, "default", annotation)
	f.awaitRefused(t, inOtherNamespace, "and the pod has "+otherNamespace+"/default")

	withOtherAccount := f.addUnlabelledCopy(t, original, original.Namespace, "other", annotation)
	f.awaitRefused(t, withOtherAccount, "and the pod has "+original.Namespace+"/other")

	edited := strings.Replace(annotation, `"`+original.Namespace, `"`+otherNamespace, 1)
	withEditedNamespace := f.addUnlabelledCopy(t, original, otherNamespace, "default", edited)
	f.awaitRefused(t, withEditedNamespace, "does not bind the ServiceAccount default in the namespace "+otherNamespace)

	withOtherUID := original.DeepCopy()
	withOtherUID.UID = "another"
	f.awaitRefused(t, withOtherUID, "no unfinished pod")

	f.checkLeaseCount(t, role, 0)
	f.checkFailuresAtLeast(t, "fetch_error", 4)
}

func (f *fixture) testMalformedAnnotation(t *testing.T) {
	original, role := f.addPod(t)
	withAnnotation := func(annotation string) *corev1.Pod {
		return f.addUnlabelledCopy(t, original, original.Namespace, "default", annotation)
	}

	oldSchema := `{"schema":1,"wrap_token":"hvs.old"}`
	f.awaitRefused(t, withAnnotation(oldSchema), "unsupported nri-mapping schema version 1")

	invalidMount := strings.Replace(original.Annotations[mappingAnnotation], `"databases"`, `"../sys"`, 1)
	f.awaitRefused(t, withAnnotation(invalidMount), "is not a path in Vault")

	unlisted := original.DeepCopy()
	unlisted.Spec.Containers[0].Env[0].Value = "__VDBI_PH_" + strings.Repeat("0", 64) + "___"
	f.awaitRefused(t, unlisted, "does not list one of the container's placeholders")

	delete(unlisted.Annotations, mappingAnnotation)
	f.awaitRefused(t, unlisted, "is missing or malformed")

	f.checkLeaseCount(t, role, 0)
	f.checkFailuresAtLeast(t, "malformed_annotation", 4)
}
