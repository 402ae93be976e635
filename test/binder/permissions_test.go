package binder

import (
	"errors"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// user is a fixture whose client impersonates a user.
type user struct {
	fixture
	name string
}

// newUser returns a user who may read and write bindings in the fixture's namespace, and nothing else.
func (f fixture) newUser(name string) user {
	for _, role := range []string{"view", "edit"} {
		f.kubectl("create rolebinding " + name + role + " --clusterrole stocktake-binder-" + role + " --user " + name)
	}

	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = name
	impersonating := testenv.Must(client.NewWithWatch(config, client.Options{Scheme: cluster.Scheme()}))(f.T)
	f.Cluster = &harness.Cluster{WithWatch: impersonating}
	return user{fixture: f, name: name}
}

// grant binds a new Role to the user. rule holds flags for kubectl create role.
func (u user) grant(roleSuffix, rule string) {
	role := u.name + "-" + roleSuffix
	u.kubectl("create role " + role + " " + rule)
	u.kubectl("create rolebinding " + role + " --role " + role + " --user " + u.name)
}

// kubectl runs kubectl as an administrator, in the fixture's namespace.
func (f fixture) kubectl(args string) {
	testenv.Must(cluster.ControlPlane.Run("kubectl", strings.Fields(args+" -n "+f.namespace)...))(f.T)
}

func TestABindingIsLimitedToItsAuthorsPermissions(t *testing.T) {
	t.Parallel()
	admin := newFixture(t)
	web := admin.addDeployment("web", "tier: web")
	other := admin.addDeployment("other", "tier: web")
	admin.add("another.group.dev/v1alpha1", "KafkaUser", "front", "status: {binding: {name: db}}")

	ann := admin.newUser("ann")
	request := ann.addRequest("vars",
		"backingServiceSelectors: [{kind: KafkaUser, resourceRef: front}], applicationSelector: {matchLabels: {tier: web}}")
	ann.awaitNotReady(request, "NotPermitted", "ann, may not get kafkausers.another.group.dev front")
	ann.grant("kafka", "--verb get --resource kafkausers")
	ann.awaitNotReady(request, "NotPermitted", "may not get secrets db")

	// An administrator who edits only the metadata does not become the author.
	admin.Edit(t, request, func() {
		request.SetLabels(map[string]string{"seen": "yes"})
		request.SetAnnotations(map[string]string{"seen": "yes"})
	})
	ann.grant("db", "--verb get --resource secrets --resource-name db")
	ann.awaitNotReady(request, "NotPermitted", "may not create secrets")
	ann.grant("create", "--verb create --resource secrets")
	ann.awaitNotReady(request, "NotPermitted", "may not patch or update deployments.apps")

	// Only the workloads that the author may patch are bound.
	ann.grant("web", "--verb patch --resource deployments --resource-name web")
	admin.awaitValues(web, allContainers+envFromSecrets, "vars", "vars")
	ann.awaitNotReady(request, "NotPermitted", "Deployment other")
	admin.awaitValues(other, allContainers+envFromSecrets)
	admin.checkLedger(other)

	// Another user cannot change the values of ann's workload by editing her binding.
	bob := admin.newUser("bob")
	admin.add("v1", "Secret", "bobs", "stringData: {password: planted}")
	bob.grant("secret", "--verb get --resource secrets --resource-name bobs")
	testenv.Check(t, bob.Merge(t, request, "backingServiceSelectors: [{kind: Secret, resourceRef: bobs}]"))
	bob.awaitNotReady(request, "NotPermitted", "bob, may not patch")
	admin.checkSecret("vars", map[string]string{"KAFKAUSER_PASSWORD": "one", "KAFKAUSER_HOST_NAME": "db.test"})
}

func TestAnAuthorCannotBeForgedWhileTheWebhookIsDisabled(t *testing.T) {
	f := newFixture(t)
	genuine := f.addRequest("genuine", "backingServiceSelectors: [{kind: Secret, resourceRef: other}]")

	// The copy keeps the signed author annotation, but has a different spec.
	forged := genuine.DeepCopy()
	forged.SetName("forged")
	forged.SetResourceVersion("")
	forged.Object["spec"] = map[string]any{
		"backingServiceSelectors": []any{map[string]any{"kind": "Secret", "resourceRef": "db"}},
	}

	f.setWebhookEnabled(false, genuine)
	f.Add(t, forged)
	f.setWebhookEnabled(true, genuine)
	f.awaitNotReady(forged, "AuthorUnknown", meta.AuthorAnnotation)

	f.Edit(t, forged, func() { forged.SetAnnotations(map[string]string{meta.AuthorAnnotation: "me"}) })
	f.awaitReady(forged)
}

// setWebhookEnabled changes the webhook's object selector, and waits until the API server acts on the change. It
// detects that by creating a copy of the sample binding in a dry run.
func (f fixture) setWebhookEnabled(enabled bool, sample *unstructured.Unstructured) {
	var matchLabels map[string]string
	if !enabled {
		matchLabels = map[string]string{"matches": "nothing"}
	}
	config := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "stocktake-binder"}}
	f.Edit(f.T, config, func() { config.Webhooks[0].ObjectSelector.MatchLabels = matchLabels })

	testenv.Eventually(f.T, func() error {
		probe := sample.DeepCopy()
		probe.SetName("probe")
		probe.SetResourceVersion("")
		probe.SetAnnotations(nil)
		if err := f.Create(f.Context(), probe, client.DryRunAll); err != nil {
			return err
		}

		if _, signed := probe.GetAnnotations()[meta.AuthorAnnotation]; signed != enabled {
			return errors.New("the API server still uses the previous webhook configuration")
		}
		return nil
	})
}
