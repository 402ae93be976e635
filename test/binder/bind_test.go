package binder

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

const webWorkload = "workload: {apiVersion: apps/v1, kind: Deployment, name: web}"

func TestRequestsBindCustomKindsAtTheConfiguredPaths(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	withInjection := f.AddYAML(t, f.namespace, string(testenv.Must(os.ReadFile("testdata/examples.yaml"))(t)))
	withPath := harness.Named(withInjection.GetAPIVersion(), withInjection.GetKind(), f.namespace, "binding-request")
	source := harness.Named("sources.eventing.knative.dev/v1alpha1", "KafkaSource", f.namespace, "nodejs-rest-http-crud")

	f.awaitReady(withPath, withInjection)
	f.checkSecret("binding-request", map[string]string{
		"DATABASE_NAME":      "app",
		"DATABASE_PASSWORD":  "hunter2",
		"DATABASE_PORT":      "5432",
		"KAFKAUSER_PASSWORD": "hunter2",
		"KAFKAUSER_USER":     "app",
	})
	f.awaitValues(source, ".spec.eventSourceSecret", "with-injection")
	f.awaitValues(source, ".spec.template.xyz"+envFromSecrets, "binding-request")

	// Selecting another kind unbinds the KafkaSource. The secretInjection entry for this kind abbreviates its group.
	config := f.add("apps.openshift.io/v1", "DeploymentConfig", "nodejs-rest-http-crud",
		"spec: {deploymentTemplate: {spec: {containers: [{name: a}]}}}")
	original := f.snapshot(config)
	testenv.Check(t, f.Merge(t, withInjection,
		"applicationSelector: {group: apps.openshift.io, version: v1, resource: deploymentconfigs}"))
	f.awaitValues(config, ".spec.deploymentTemplate.spec.containers[*]"+envFromSecrets, "with-injection")
	f.awaitValues(source, ".spec.eventSourceSecret")
	f.checkLedger(source, "ServiceBindingRequest/binding-request")

	f.unbind(withInjection, config, original)
	f.unbind(withPath, source, snapshot{Spec: map[string]any{"template": map[string]any{"xyz": map[string]any{}}}})
}

func TestALabelSelectorTracksWorkloadsAndTheService(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	request := f.addRequest("vars", requestUsesDB+`,
  envVarPrefix: my,
  applicationSelector: {resourceRef: ignored, matchLabels: {tier: web}},
  customEnvVar: [{name: URL, value: 'pg://{{ urlquery .MY_SECRET_PASSWORD }}@{{ .MY_SECRET_HOST_NAME }}'}]`)
	f.awaitReady(request)

	// A workload that is created later is bound.
	unselected := f.addDeployment("other", "")
	web := f.addDeployment("web", "tier: web")
	f.awaitValues(web, allContainers+envFromSecrets, "vars", "vars")

	// A new value restarts the pods, without appearing in the workload.
	const newPassword = "t @o"
	before := f.snapshot(web)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: "db"}}
	f.Edit(t, secret, func() { secret.Data["password"] = []byte(newPassword) })
	testenv.Eventually(t, func() error {
		if cmp.Equal(before.Spec, f.snapshot(web).Spec) {
			return errors.New("the pod template has not changed")
		}
		return nil
	})
	if manifest := string(testenv.Must(web.MarshalJSON())(t)); strings.Contains(manifest, newPassword) {
		t.Errorf("the workload contains the password: %s", manifest)
	}
	testenv.Check(t, diffError("URL", "pg://t%20%40o@db.test", f.Secret(t, f.namespace, "vars")["URL"]))

	cycle := f.addRequest("cycle", "backingServiceSelectors: [{kind: Secret, resourceRef: vars}]")
	f.awaitNotReady(cycle, "InvalidSpec", "was created by a binding")

	// Deleting the service does not change the workload.
	before = f.snapshot(web)
	f.Remove(t, secret)
	f.awaitNotReady(request, "ServiceNotFound", "Secret db")
	f.awaitSnapshot(web, before)
	f.addDBSecret()
	f.awaitReady(request)

	// A workload that loses its label is unbound.
	f.Edit(t, web, func() { web.SetLabels(nil) })
	f.awaitSnapshot(web, f.snapshot(unselected))
}

func TestABindingIsReadyOnlyWhileItsNamedWorkloadExists(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	db := f.addBinding("db", bindingUsesDB+", "+webWorkload+", env: [{name: PW, key: password}], provider: me")
	cache := f.addBinding("cache", bindingUsesDB+`, type: redis,
  workload: {apiVersion: apps/v1, kind: Deployment, name: web, containers: [app]}`)
	f.awaitNotReady(db, "ApplicationNotFound", "Deployment web")
	original := f.snapshot(f.addDeployment("unbound", ""))

	for range 2 {
		web := f.addDeployment("web", "")
		f.awaitValues(web, appContainer+mountPaths, "/bindings/db", "/bindings/cache")
		f.awaitValues(web, sideContainer+mountPaths, "/custom/db")
		f.awaitValues(web, appContainer+`.env[?(@.name=="PW")].valueFrom.secretKeyRef.key`, "password")
		f.awaitReady(db, cache)

		f.Remove(t, web)
		f.awaitNotReady(db, "ApplicationNotFound", "")
	}
	f.checkSecret(bindingSecretName(db), map[string]string{
		"host-name": "db.test",
		"password":  "one",
		"provider":  "me",
		"type":      "secret",
	})

	// Both bindings need SERVICE_BINDING_ROOT, so it stays until the last of them is deleted.
	web := f.addDeployment("web", "")
	f.awaitValues(web, appContainer+mountPaths, "/bindings/db", "/bindings/cache")
	f.Remove(t, db)
	f.awaitValues(web, allContainers+mountPaths, "/bindings/cache")
	f.awaitValues(web, initContainers+mountPaths)
	f.awaitValues(web, appContainer+`.env[?(@.name=="SERVICE_BINDING_ROOT")].value`, "/bindings")
	f.checkLedger(web, "ServiceBinding/cache")
	f.unbind(cache, web, original)

	// A binding can be deleted after its workload.
	orphan := f.addRequest("orphan", requestUsesDB+", applicationSelector: {resourceRef: web}")
	f.awaitReady(orphan)
	f.Remove(t, web)
	f.Remove(t, orphan)
	f.AwaitGone(t, orphan)
}

func TestAMappingMakesACustomKindBindable(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	workload := f.add("another.group.dev/v1alpha1", "KafkaUser", "custom", "spec: {steps: [{run: {}}, {run: {vars: []}}]}")
	original := f.snapshot(workload)
	binding := f.addBinding("custom",
		bindingUsesDB+", workload: {apiVersion: another.group.dev/v1alpha1, kind: KafkaUser, selector: {}}")
	f.awaitNotReady(binding, "PathNotFound", "KafkaUser custom: it has no container at .spec.template.spec.containers")

	f.AddYAML(t, "", `
apiVersion: servicebinding.io/v1
kind: ClusterWorkloadResourceMapping
metadata: {name: kafkausers.another.group.dev}
spec: {versions: [{version: "*", containers: [{path: ".spec.steps[*].run", env: .vars}], volumes: .spec.disks}]}`)
	f.awaitReady(binding)
	f.awaitValues(workload, ".spec.disks[*].secret.secretName", bindingSecretName(binding))
	f.awaitValues(workload, `.spec.steps[*].run.vars[?(@.name=="SERVICE_BINDING_ROOT")].value`, "/bindings", "/bindings")

	f.unbind(binding, workload, original)
}

func TestACronJobIsBoundWithoutAMapping(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	cronJob := f.add("batch/v1", "CronJob", "nightly", `
spec:
  schedule: '@daily'
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: i}]}}}}`)
	original := f.snapshot(cronJob)

	binding := f.addBinding("cron", bindingUsesDB+", workload: {apiVersion: batch/v1, kind: CronJob, name: nightly}")
	f.awaitValues(cronJob, ".spec.jobTemplate"+allContainers+mountPaths, "/bindings/cron")

	f.unbind(binding, cronJob, original)
}

func TestARestartedBinderWritesNothing(t *testing.T) {
	f := newFixture(t)
	web := f.addDeployment("web", "")
	f.awaitReady(
		f.addRequest("vars", requestUsesDB+", applicationSelector: {resourceRef: web}"),
		f.addBinding("files", bindingUsesDB+", "+webWorkload),
	)
	retried := f.addRequest("retried", requestUsesDB+", applicationSelector: {resourceRef: absent}")
	f.awaitNotReady(retried, "ApplicationNotFound", "")

	f.refresh(web)
	generation := web.GetGeneration()
	earlierWrites := testenv.Must(cluster.ControlPlane.Writes())(t)

	binder := cluster.Services["binder"]
	reconciles := func(controller string) float64 {
		return binder.Metric("controller_runtime_reconcile_total", "controller", controller)
	}
	testenv.Check(t, errors.Join(binder.Stop(), binder.Start()))
	testenv.Eventually(t, func() error {
		if reconciles("requests") < 8 || reconciles("bindings") < 1 {
			return errors.New("the binder has not reconciled often enough yet")
		}
		return binder.Probe("/readyz")
	})

	for _, write := range testenv.Must(cluster.ControlPlane.Writes())(t)[len(earlierWrites):] {
		t.Errorf("unexpected write: %s", write)
	}
	f.refresh(web)
	if web.GetGeneration() != generation {
		t.Error("the pods were restarted")
	}
}
