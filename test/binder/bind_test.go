package binder

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestTheSpecificationsExamples(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	second := s.AddYAML(t, s.namespace, string(testenv.Must(os.ReadFile("testdata/examples.yaml"))(t)))
	first := second.DeepCopy()
	first.SetName("binding-request")
	s.ready(first, second)
	const want = "map[DATABASE_NAME:app DATABASE_PASSWORD:hunter2 DATABASE_PORT:5432 KAFKAUSER_PASSWORD:hunter2 KAFKAUSER_USER:app]"
	if got := fmt.Sprint(s.Secret(t, s.namespace, "binding-request")); got != want {
		t.Errorf("the Secret is %s", got)
	}
	source := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "sources.eventing.knative.dev/v1alpha1", "kind": "KafkaSource",
		"metadata": map[string]any{"namespace": s.namespace, "name": "nodejs-rest-http-crud"}}}
	s.await(source, "eventSourceSecret:with-injection", "xyz:map[envFrom:[map[secretRef:map[name:binding-request]]]]")

	// The misnamed group still leads to DeploymentConfigs, and the KafkaSource is let go.
	config := s.add("apps.openshift.io/v1", "DeploymentConfig", "nodejs-rest-http-crud", "spec: {deploymentTemplate: {spec: {containers: [{name: a}]}}}")
	was := s.text(config)
	testenv.Check(t, s.Merge(t, second, "applicationSelector: {group: apps.openshift.io, version: v1, resource: deploymentconfigs}"))
	s.await(config, "secretRef:map[name:with-injection]")
	s.await(source, "!with-injection")
	s.unbind(config, was, second)
	s.unbind(source, "map[template:map[xyz:map[]]] map[]", first)
}

func TestASelectorFollowsWorkloadsAndTheSecret(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	request := s.request("vars", db+`, envVarPrefix: my, applicationSelector: {resourceRef: ignored, matchLabels: {tier: web}},
  customEnvVar: [{name: URL, value: 'pg://{{ urlquery .MY_SECRET_PASSWORD }}@{{ .MY_SECRET_HOST_NAME }}'}]`)
	s.ready(request)
	other, web := s.deployment("other", ""), s.deployment("web", "tier: web")
	s.await(web, "secretRef:map[name:vars]")
	before := s.text(web)

	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "db"}}
	s.Edit(t, secret, func() { secret.Data["password"] = []byte("t @o") })
	s.await(web, "!"+before, "!t @o")
	if got := s.Secret(t, s.namespace, "vars")["URL"]; got != "pg://t%20%40o@db.test" {
		t.Errorf("URL is %s", got)
	}

	s.fails(s.request("loop", "backingServiceSelectors: [{kind: Secret, resourceRef: vars}]"), "InvalidSpec", "a binding's own")

	// A service that goes takes nothing from what runs.
	before = s.text(web)
	s.Remove(t, secret)
	s.fails(request, "ServiceNotFound", "Secret db")
	s.await(web, before)
	s.add("v1", "Secret", "db", "stringData: {password: one, host-name: db.test}")
	s.ready(request)

	s.Edit(t, web, func() { web.SetLabels(nil) })
	s.await(web, s.text(other))
}

func TestAReferenceFailsUntilItsWorkloadIsThere(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	binding := s.binding("db", "service: {apiVersion: v1, kind: Secret, name: db}, workload: {apiVersion: apps/v1, kind: Deployment, name: web}, env: [{name: PW, key: password}], provider: me")
	second := s.binding("cache", "type: redis, service: {apiVersion: v1, kind: Secret, name: db}, workload: {apiVersion: apps/v1, kind: Deployment, name: web, containers: [app]}")
	s.fails(binding, "ApplicationNotFound", "Deployment web")
	was := s.text(s.deployment("plain", ""))
	for range 2 {
		web := s.deployment("web", "")
		s.await(web, "mountPath:/bindings/db", "mountPath:/own/db", "mountPath:/bindings/cache", "!/own/cache", "name:PW")
		s.ready(binding, second)
		s.Remove(t, web)
		s.fails(binding, "ApplicationNotFound", "")
	}
	name, _, _ := unstructured.NestedString(binding.Object, "status", "binding", "name")
	if got := fmt.Sprint(s.Secret(t, s.namespace, name)); got != "map[host-name:db.test password:one provider:me type:secret]" {
		t.Errorf("the files are %s", got)
	}
	web := s.deployment("web", "")
	s.await(web, "/bindings/db", "/bindings/cache")
	s.Remove(t, binding)
	s.await(web, "!/bindings/db", "name:SERVICE_BINDING_ROOT value:/bindings")
	s.unbind(web, was, second)

	orphan := s.request("orphan", db+", applicationSelector: {resourceRef: web}")
	s.ready(orphan)
	s.Remove(t, web)
	s.Remove(t, orphan)
	s.AwaitGone(t, orphan)
}

func TestAMappingAndACronJob(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	const service = "service: {apiVersion: v1, kind: Secret, name: db}, "
	user := s.add("another.group.dev/v1alpha1", "KafkaUser", "odd", "spec: {steps: [{run: {}}, {run: {vars: []}}]}")
	was, binding := s.text(user), s.binding("odd", service+"workload: {apiVersion: another.group.dev/v1alpha1, kind: KafkaUser, selector: {}}")
	s.fails(binding, "PathNotFound", "KafkaUser odd: it has no container at .spec.template.spec.containers")
	s.AddYAML(t, "", `{apiVersion: servicebinding.io/v1, kind: ClusterWorkloadResourceMapping, metadata: {name: kafkausers.another.group.dev},
  spec: {versions: [{version: "*", containers: [{path: ".spec.steps[*].run", env: .vars}], volumes: .spec.disks}]}}`)
	s.await(user, "disks:[map[name:binding-", "vars:[map[name:SERVICE_BINDING_ROOT")
	s.unbind(user, was, binding)

	cron := s.add("batch/v1", "CronJob", "nightly", "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: i}]}}}}}")
	was, binding = s.text(cron), s.binding("cron", service+"workload: {apiVersion: batch/v1, kind: CronJob, name: nightly}")
	s.await(cron, "/bindings/cron")
	s.unbind(cron, was, binding)
}

func TestBadInputIsNamedAndLeavesTheWorkloadAlone(t *testing.T) {
	t.Parallel()
	s := newSpace(t)
	web, strict := s.deployment("web", ""), s.add("another.group.dev/v1alpha1", "Strict", "web", "spec: {secret: own}")
	s.add("postgresql.baiju.dev/v1alpha1", "Database", "bare", "")
	s.add("postgresql.baiju.dev/v1alpha1", "Database", "typo, annotations: {service.binding/a: 'path={.status.gone}'}", "")
	const app = "applicationSelector: {resourceRef: web}, "
	inject := func(entry string) string {
		return app + db + ", secretInjection: [{resources: [deployments.apps/v1], " + entry + "}]"
	}
	using := func(service string) string { return app + "backingServiceSelectors: [{" + service + "}]" }
	i := 0
	for spec, want := range map[string]string{
		inject("type: Magic, path: .spec"):                                                                 "UnknownInjector Magic",
		inject("type: PodSpecSlice, path: .spec.nothing.containers"):                                       "PathNotFound .spec.nothing.containers",
		inject("type: SecretPath, path: .spec.nothing.secret"):                                             "PathNotFound .spec.nothing.secret",
		inject("type: SecretPath, path: .spec.replicas"):                                                   "PathNotFound .spec.replicas",
		inject("type: SecretPath, path: .spec.secretName"):                                                 "KubernetesRefused spec.secretName",
		inject("type: SecretPath, path: '.spec[?]'"):                                                       "InvalidSpec cannot be read",
		using("kind: Nothing, resourceRef: db"):                                                            "UnknownKind nothing",
		using("kind: Node, resourceRef: db"):                                                               "UnknownKind node",
		using("kind: Secret, resourceRef: absent"):                                                         "ServiceNotFound absent",
		using("kind: Secret, resourceRef: ../default/secrets/db"):                                          "InvalidSpec cannot name",
		using("kind: Secret, resourceRef: db, namespace: default"):                                         "NotPermitted own namespace",
		using("kind: Database, resourceRef: bare"):                                                         "NoBindingData offers nothing",
		using("kind: Database, resourceRef: typo"):                                                         "NoBindingData .status.gone",
		using("kind: ServiceAccount, resourceRef: default"):                                                "KubernetesRefused servicebinding.io/controller",
		using("kind: Secret, resourceRef: db, id: a"):                                                      "InvalidSpec spec.backingServiceSelectors[0].id",
		app + db + ", customEnvVar: [{name: A, value: '{{ .B }}'}]":                                        "InvalidSpec no entry for key",
		app + db + ", customEnvVar: [{name: A, value: '{{range 9}}{{end}}'}]":                              "InvalidSpec only fields",
		db + ", applicationSelector: {group: batch, resource: jobs, resourceRef: web}":                     "InvalidSpec CronJob",
		db + ", applicationSelector: {resource: widgets, resourceRef: web}":                                "UnknownKind widgets",
		db + ", applicationSelector: {resource: Strict, resourceRef: web, bindingSecretPath: spec.secrte}": "KubernetesRefused spec.secrte",
	} {
		i++
		reason, part, _ := strings.Cut(want, " ")
		request := s.request(fmt.Sprint("bad", i), spec)
		s.fails(request, reason, "")
		if !strings.Contains(strings.ToLower(fmt.Sprint(request.Object["status"])), strings.ToLower(part)) {
			t.Errorf("%s: got %v, want %s", spec, request.Object["status"], part)
		}
	}
	s.fails(s.request("db", app+db), "NameTaken", "Secret db")
	if s.text(web); web.GetGeneration() != 1 || s.text(strict) != "map[secret:own] map[]" {
		t.Errorf("they have changed: %v, %v", web, strict)
	}
}

func TestSteadyStateWritesNothing(t *testing.T) {
	s := newSpace(t)
	web := s.deployment("web", "")
	s.ready(s.request("vars", db+", applicationSelector: {resourceRef: web}"),
		s.binding("files", "service: {apiVersion: v1, kind: Secret, name: db}, workload: {apiVersion: apps/v1, kind: Deployment, name: web}"))
	s.fails(s.request("waits", db+", applicationSelector: {resourceRef: absent}"), "ApplicationNotFound", "")
	s.text(web)
	generation, before, binder := web.GetGeneration(), testenv.Must(cluster.ControlPlane.Writes())(t), cluster.Services["binder"]
	testenv.Check(t, errors.Join(binder.Stop(), binder.Start()))
	testenv.Eventually(t, func() error {
		if binder.Metric(`controller_runtime_reconcile_total{controller="requests"`) < 8 || binder.Metric(`controller_runtime_reconcile_total{controller="bindings"`) < 1 {
			return errors.New("it has not looked yet")
		}
		return binder.Probe("/readyz")
	})
	for _, write := range testenv.Must(cluster.ControlPlane.Writes())(t)[len(before):] {
		t.Errorf("it wrote: %s", write)
	}
	if s.text(web); web.GetGeneration() != generation {
		t.Error("the pods were restarted")
	}
}
