package integration

import (
	"context"
	"encoding/json"
	"path"
	"strings"
	"sync"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// requireCredentials makes a namespace's Jobs fail as Unauthorized unless they have registry credentials.
// The function that it returns gives the passwords that an image's Job had.
func (c testCluster) requireCredentials(namespace string) (passwordsOf func(ref string) []string) {
	var passwordsByRef sync.Map
	c.Node.Script(namespace, func(ctx context.Context, job *batchv1.Job, jobTask *task.Task) standin.Outcome {
		passwords, err := c.pullPasswords(ctx, job)
		if err != nil {
			return standin.Outcome{Failure: report.Permanent(stocktake.ReasonUnauthorized, "401")}
		}
		passwordsByRef.Store(jobTask.Image.Refs[0], passwords)
		return standin.Outcome{}
	})
	return func(ref string) []string {
		stored, _ := passwordsByRef.Load(ref)
		passwords, _ := stored.([]string)
		return passwords
	}
}

// pullPasswords reads the Secret that the dispatcher created for a Job.
func (c testCluster) pullPasswords(ctx context.Context, job *batchv1.Job) (passwords []string, err error) {
	var secret corev1.Secret
	if err := c.Get(ctx, client.ObjectKey{Namespace: job.Namespace, Name: job.Name + "-pull"}, &secret); err != nil {
		return nil, err
	}
	var credentials keyring.Keyring
	if err := json.Unmarshal(secret.Data[path.Base(task.CredentialsFile)], &credentials); err != nil {
		return nil, err
	}
	for _, credential := range credentials {
		passwords = append(passwords, credential.Password)
	}
	return passwords, nil
}

func withPullSecrets(pod *corev1.Pod, names ...string) *corev1.Pod {
	for _, name := range names {
		pod.Spec.ImagePullSecrets = append(pod.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return pod
}

func TestAJobGetsTheCredentialsThatMatchItsImageUntilItEnds(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	passwordsOf := cluster.requireCredentials(namespace)
	cluster.Add(t,
		newSecret(namespace, "garbled", map[string]string{".dockerconfigjson": "hunter2"}),
		harness.NewPullSecret(namespace, "a", "reg.test/a", "for-a"),
		harness.NewPullSecret(namespace, "b", "reg.test/b", "for-b"),
		harness.NewPullSecret(namespace, "of-account", "reg.test", "for-both"),
	)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}
	cluster.Edit(t, account, func() { account.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "of-account"}} })
	pod := harness.NewPod(namespace, "reg.test/a:1", "reg.test/b:1", "other.test/c:1")
	cluster.runPod(t, withPullSecrets(pod, "missing", "a", "b", "garbled"))

	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.State{Scanned: 2, Failed: 1, Message: namespace + "/missing"})
	expectEqual(t, "passwords for a", []string{"for-a", "for-both"}, passwordsOf("reg.test/a:1"))
	expectEqual(t, "passwords for b", []string{"for-b", "for-both"}, passwordsOf("reg.test/b:1"))
	if message := scan.Status.Ready().Message; strings.Contains(message, "hunter2") {
		t.Errorf("the status leaks the content of a Secret: %s", message)
	}
	cluster.AwaitSecrets(t, scan, 0)
}

func TestAFallbackPullSecretWorksWithoutAccessToOtherNamespaces(t *testing.T) {
	t.Parallel()
	cluster := exclusiveCluster(t)
	restore := cluster.revoke(t, "dispatcher", "secrets", "serviceaccounts")
	defer restore()

	namespace, scan := cluster.newScan(t)
	passwordsOf := cluster.requireCredentials(namespace)
	cluster.Add(t,
		harness.NewPullSecret(namespace, "own", "reg.test", "unreadable"),
		harness.NewPullSecret(harness.ReleaseNamespace, "fallback", "reg.test", "from-fallback"),
	)
	cluster.runPod(t, withPullSecrets(harness.NewPod(namespace, "reg.test/app:1"), "own"))
	cluster.Add(t, scan)
	cluster.Await(t, scan, harness.Completed(1, 1))
	expectEqual(t, "passwords", []string{"from-fallback"}, passwordsOf("reg.test/app:1"))

	// An output's Secret has no fallback.
	cluster.Edit(t, scan, func() { scan.Spec.Output = s3Output("own", kusari.SecretsFromScanNamespace) })
	cluster.AwaitMessage(t, scan, kusari.ReasonRBACInsufficient, "credentialsSecretName", `"own"`)
}

func TestOnlyTheOutputsKeysAreCopiedFromTheScanNamespace(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	cluster.runImages(t, namespace, "reg.test/app:1")
	release := cluster.Node.Hold(namespace)
	scan.Spec.Output = s3Output("keys", kusari.SecretsFromScanNamespace)
	cluster.Add(t, scan)
	cluster.AwaitMessage(t, scan, kusari.ReasonBuildFailed, `"keys"`, namespace)

	cluster.Add(t, newSecret(namespace, "keys", map[string]string{"access-key-id": "id", "HTTPS_PROXY": "elsewhere"}))
	copied := cluster.AwaitSecrets(t, scan, 1)[0]
	uploader := cluster.AwaitJobs(t, scan, 1)[0].Spec.Template.Spec.Containers[0]
	expectEqual(t, "the copied Secret", map[string][]byte{"access-key-id": []byte("id")}, copied.Data)
	expectEqual(t, "the Secret that the Job reads", copied.Name, uploader.EnvFrom[0].SecretRef.Name)

	release()
	cluster.Await(t, scan, harness.Completed(1, 1))
	cluster.AwaitSecrets(t, scan, 0)
}

func TestAPodThatIsGoneIsStillScannedWithItsPullSecret(t *testing.T) {
	t.Parallel()
	cluster := sharedCluster()
	namespace, scan := cluster.newScan(t)
	passwordsOf := cluster.requireCredentials(namespace)
	cluster.Add(t, harness.NewPullSecret(namespace, "registry", "reg.test", "password"), scan)
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonNoImagesInScope})

	pod := cluster.runPod(t, withPullSecrets(harness.NewPod(namespace, "reg.test/brief:1"), "registry"))
	cluster.Remove(t, pod)
	cluster.AwaitImageScan(t, scan, "reg.test/brief:1", stocktake.PhaseScanned)
	expectEqual(t, "passwords", []string{"password"}, passwordsOf("reg.test/brief:1"))
	cluster.Await(t, scan, harness.State{Reason: kusari.ReasonNoImagesInScope})
}
