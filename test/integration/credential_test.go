package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// noteLogins has a namespace's Jobs refused unless they have a login. It returns the passwords that a ref's Job had.
func noteLogins(t *testing.T, namespace string) func(ref string) string {
	var seen sync.Map
	cluster.Node.Script(namespace, func(_ context.Context, job *batchv1.Job, pull *task.Task) standin.Outcome {
		var (
			secret    corev1.Secret
			logins    keyring.Keyring
			passwords []string
		)
		if cluster.Get(t.Context(), client.ObjectKey{Namespace: job.Namespace, Name: job.Name + "-pull"}, &secret) != nil || json.Unmarshal(secret.Data["logins.json"], &logins) != nil {
			return standin.Outcome{Failure: report.Permanent(stocktake.ReasonUnauthorized, "401")}
		}
		for _, login := range logins {
			passwords = append(passwords, login.Password)
		}
		seen.Store(pull.Image.Refs[0], strings.Join(passwords, " "))
		return standin.Outcome{}
	})
	return func(ref string) string {
		passwords, _ := seen.LoadOrStore(ref, "")
		return passwords.(string)
	}
}

func runWithSecrets(t *testing.T, namespace string, secrets []string, images ...string) {
	pod := harness.NewPod(namespace, images...)
	for _, name := range secrets {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	start(t, pod)
}

func TestAJobGetsTheLoginsThatMatchItsImageUntilItEnds(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	logins := noteLogins(t, namespace)
	garbled := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "garbled"}, StringData: map[string]string{".dockerconfigjson": "hunter2"}}
	cluster.Add(t, garbled, harness.NewPullSecret(namespace, "a", "reg.test/a", "for-a"), harness.NewPullSecret(namespace, "b", "reg.test/b", "for-b"),
		harness.NewPullSecret(namespace, "of-account", "reg.test", "for-both"))
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}
	cluster.Edit(t, account, func() { account.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "of-account"}} })
	runWithSecrets(t, namespace, []string{"missing", "a", "b", "garbled"}, "reg.test/a:1", "reg.test/b:1", "other.test/c:1")
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Scanned: 2, Failed: 1, Message: "the pull secret " + namespace + "/missing was not used: it does not exist"})
	if a, b := logins("reg.test/a:1"), logins("reg.test/b:1"); a != "for-a for-both" || b != "for-b for-both" || strings.Contains(scan.Status.Ready().Message, "hunter2") {
		t.Errorf("the Jobs had %q and %q, and the message is %s", a, b, scan.Status.Ready().Message)
	}
	cluster.AwaitSecrets(t, scan, 0)
}

func TestAFallbackServesWithNoRightToOtherNamespacesSecrets(t *testing.T) {
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "stocktake-dispatcher"}}
	var granted []rbacv1.PolicyRule
	cluster.Edit(t, role, func() { granted, role.Rules = role.Rules, without(without(role.Rules, "secrets"), "serviceaccounts") })
	defer cluster.Edit(t, role, func() { role.Rules = granted })
	namespace, scan := newScan(t)
	logins := noteLogins(t, namespace)
	cluster.Add(t, harness.NewPullSecret(namespace, "own", "reg.test", "unreadable"), harness.NewPullSecret(harness.ReleaseNamespace, "fallback", "reg.test", "of-installation"))
	runWithSecrets(t, namespace, []string{"own"}, "reg.test/app:1")
	cluster.Add(t, scan)
	if cluster.Await(t, scan, harness.Completed(1, 1)); logins("reg.test/app:1") != "of-installation" {
		t.Errorf("the Job had %q", logins("reg.test/app:1"))
	}

	cluster.Edit(t, scan, func() { scan.Spec.Output = bucketWith("own", kusari.SecretsFromScanNamespace) })
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonRBACInsufficient, Message: `credentialsSecretName is "own"`})
}

func bucketWith(secret string, from kusari.SecretsFrom) kusari.Output {
	return kusari.Output{Type: kusari.OutputS3, SecretsFrom: from, S3: &kusari.S3Output{Bucket: "b", Region: "r", CredentialsSecretName: secret}}
}

func TestOnlyTheStoresKeysAreCopiedFromBesideTheScan(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, "reg.test/app:1")
	release := cluster.Node.Hold(namespace)
	scan.Spec.Output = bucketWith("keys", kusari.SecretsFromScanNamespace)
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonBuildFailed, Message: "the namespace " + namespace + " has no such Secret"})

	cluster.Add(t, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "keys"}, StringData: map[string]string{"access-key-id": "id", "HTTPS_PROXY": "elsewhere"}})
	copied, job := cluster.AwaitSecrets(t, scan, 1)[0], cluster.AwaitJobs(t, scan, 1)[0]
	if source := job.Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name; fmt.Sprintf("%s", copied.Data) != "map[access-key-id:id]" || source != copied.Name {
		t.Errorf("the Job reads %s, and %s holds %s", source, copied.Name, copied.Data)
	}
	release()
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.AwaitSecrets(t, scan, 0)
}

func TestAScansJobSettingsReachItsJobs(t *testing.T) {
	t.Parallel()
	namespace, scan := newScan(t)
	run(t, namespace, images(3)...)
	release := cluster.Node.Hold(namespace)
	cluster.Add(t, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ReleaseNamespace, Name: namespace}}, scan)
	cluster.AwaitJobs(t, scan, 3)
	testenv.Must(cluster.ControlPlane.Run("kubectl", "patch", "namespacescan", scan.Name, "--namespace", namespace, "--type", "merge", "--patch", `{"spec":{"job":{
		"maxConcurrent":1,"timeout":"1 day","backoffLimit":0,"resources":{"limits":{"cpu":2,"memory":4294967296}},"serviceAccountName":"`+namespace+`",
		"nodeSelector":{"pool":"batch"},"tolerations":[{"key":"batch","operator":"Exists"}],"podLabels":{"team":"a"},"podAnnotations":{"note":"b"},"scannerArgs":["$(HOME)"]}}}`))(t)
	cluster.Await(t, scan, harness.State{Run: 2})
	cluster.Node.Script(namespace, func(context.Context, *batchv1.Job, *task.Task) standin.Outcome {
		if active := slices.DeleteFunc(cluster.JobsOf(t, scan), func(job batchv1.Job) bool { return harness.Finished(&job) }); len(active) > 1 {
			t.Errorf("%d Jobs are active", len(active))
		}
		return standin.Outcome{}
	})
	release()
	testenv.Eventually(t, func() error { return cluster.Check(t, scan.DeepCopy(), harness.Completed(2, 3)) })
	job := cluster.AwaitJobs(t, scan, 3)[0].Spec
	pod := job.Template.Spec
	scanner := pod.InitContainers[0]
	got := fmt.Sprintln(*job.ActiveDeadlineSeconds, *job.BackoffLimit, scanner.Resources.Limits.Cpu(), scanner.Resources.Limits.Memory().Value(), pod.ServiceAccountName == namespace,
		pod.NodeSelector["pool"], pod.Tolerations[0].Key, job.Template.Labels["team"], job.Template.Annotations["note"], scanner.Args[len(scanner.Args)-1])
	if got != "86400 0 2 4294967296 true batch batch a b $$(HOME)\n" {
		t.Errorf("got %s", got)
	}
}
