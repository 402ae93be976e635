package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// testCluster adds this package's helpers to a rig.
type testCluster struct{ *rig.Rig }

// newScan creates a namespace, and returns it with a scan of it. The caller creates the scan.
func (c testCluster) newScan(t *testing.T) (namespace string, scan *kusari.NamespaceScan) {
	t.Helper()
	namespace = c.Namespace(t)
	return namespace, harness.NewScan(namespace)
}

// runImages creates a running pod with a container for each image.
func (c testCluster) runImages(t *testing.T, namespace string, images ...string) *corev1.Pod {
	t.Helper()
	return c.runPod(t, harness.NewPod(namespace, images...))
}

// runPod creates a pod and marks it as running.
func (c testCluster) runPod(t *testing.T, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	c.Add(t, pod)
	testenv.Check(t, standin.Run(t.Context(), c, pod))
	return pod
}

// kubectl runs a command as the administrator. The arguments are split at white space.
func (c testCluster) kubectl(t *testing.T, args string) {
	t.Helper()
	testenv.Must(c.ControlPlane.Run("kubectl", strings.Fields(args)...))(t)
}

// restartWith replaces a service with a replica that has extra flags, until the test ends.
func (c testCluster) restartWith(t *testing.T, name string, flags ...string) *rig.Service {
	t.Helper()
	original := c.Services[name]
	replacement := original.Standby(flags...)
	testenv.Check(t, original.Stop())
	testenv.Check(t, replacement.Start())
	t.Cleanup(func() {
		testenv.Check(t, replacement.Stop())
		testenv.Check(t, original.Start())
	})
	return replacement
}

// revoke removes all permissions on the resources from a service's ClusterRole, until restore is called.
func (c testCluster) revoke(t *testing.T, service string, resources ...string) (restore func()) {
	t.Helper()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "stocktake-" + service}}
	return c.editRules(t, role, &role.Rules, func(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
		return withoutResources(rules, resources...)
	})
}

// editRules changes the rules of a Role or ClusterRole until restore is called. rules must point into role.
func (c testCluster) editRules(
	t *testing.T, role client.Object, rules *[]rbacv1.PolicyRule, change func([]rbacv1.PolicyRule) []rbacv1.PolicyRule,
) (restore func()) {
	t.Helper()
	var original []rbacv1.PolicyRule
	c.Edit(t, role, func() {
		original = *rules
		*rules = change(original)
	})
	return sync.OnceFunc(func() { c.Edit(t, role, func() { *rules = original }) })
}

// withoutResources returns a copy of the rules that grants nothing on the resources.
func withoutResources(rules []rbacv1.PolicyRule, resources ...string) (kept []rbacv1.PolicyRule) {
	for i := range rules {
		rule := rules[i].DeepCopy()
		rule.Resources = slices.DeleteFunc(rule.Resources, func(name string) bool { return slices.Contains(resources, name) })
		if len(rule.Resources) > 0 {
			kept = append(kept, *rule)
		}
	}
	return kept
}

// distinctImages returns count image references, each with a different digest.
func distinctImages(count int) []string {
	refs := make([]string, count)
	for i := range refs {
		refs[i] = fmt.Sprintf("reg.test/app%d:1", i)
	}
	return refs
}

func s3Output(secret string, from kusari.SecretsFrom) kusari.Output {
	return kusari.Output{
		Type:        kusari.OutputS3,
		SecretsFrom: from,
		S3:          &kusari.S3Output{Bucket: "b", Region: "r", CredentialsSecretName: secret},
	}
}

func newSecret(namespace, name string, values map[string]string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, StringData: values}
}

// failWhen returns a script that fails the Jobs for which shouldFail is true. All other Jobs succeed.
func failWhen(failure *report.Failure, shouldFail func(*task.Task) bool) standin.Script {
	return func(_ context.Context, _ *batchv1.Job, jobTask *task.Task) standin.Outcome {
		if shouldFail(jobTask) {
			return standin.Outcome{Failure: failure}
		}
		return standin.Outcome{}
	}
}

func isFirstAttempt(jobTask *task.Task) bool { return jobTask.Attempt == 1 }

func expectEqual[T any](t *testing.T, what string, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// forceConflictsFlags returns the flags that let helm take over fields from another field manager. Helm 3 does not
// use server-side apply, so it needs none.
func forceConflictsFlags(t *testing.T) []string {
	t.Helper()
	version := testenv.Must(harness.Run("helm", "version", "--short"))(t)
	if strings.HasPrefix(string(version), "v3") {
		return nil
	}
	return []string{"--force-conflicts"}
}
