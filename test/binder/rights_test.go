package binder

import (
	"errors"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// as returns the space for a user who may write bindings, and a way to give them a right.
func (s space) as(user string) (own space, allow func(role, flags string)) {
	kubectl := func(args string) {
		testenv.Must(cluster.ControlPlane.Run("kubectl", strings.Fields(args+" -n "+s.namespace)...))(s.T)
	}
	for _, role := range []string{"view", "edit"} {
		kubectl("create rolebinding " + user + role + " --clusterrole stocktake-binder-" + role + " --user " + user)
	}
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = user
	s.Cluster = &harness.Cluster{WithWatch: testenv.Must(client.NewWithWatch(config, client.Options{Scheme: cluster.Scheme()}))(s.T)}
	return s, func(role, flags string) {
		kubectl("create role " + user + role + " " + flags)
		kubectl("create rolebinding " + user + role + " --role " + user + role + " --user " + user)
	}
}

func TestABindingDoesOnlyWhatItsAuthorCould(t *testing.T) {
	t.Parallel()
	admin := newSpace(t)
	web, other := admin.deployment("web", "tier: web"), admin.deployment("other", "tier: web")
	admin.add("another.group.dev/v1alpha1", "KafkaUser", "front", "status: {binding: {name: db}}")
	ann, allow := admin.as("ann")
	request := ann.request("vars", "backingServiceSelectors: [{kind: KafkaUser, resourceRef: front}], applicationSelector: {matchLabels: {tier: web}}")
	ann.fails(request, "NotPermitted", "ann, may not get kafkausers.another.group.dev front")
	allow("kafka", "--verb get --resource kafkausers")
	ann.fails(request, "NotPermitted", "may not get secrets db")

	// An administrator's label lends no rights.
	admin.Edit(t, request, func() {
		request.SetLabels(map[string]string{"seen": "yes"})
		request.SetAnnotations(map[string]string{"seen": "yes"})
	})
	allow("db", "--verb get --resource secrets --resource-name db")
	ann.fails(request, "NotPermitted", "may not create secrets")
	allow("create", "--verb create --resource secrets")
	ann.fails(request, "NotPermitted", "may not patch or update deployments.apps")
	allow("web", "--verb patch --resource deployments --resource-name web")
	admin.await(web, "secretRef")
	ann.fails(request, "NotPermitted", "Deployment other")
	admin.await(other, "!secretRef")

	// Nor can somebody reach ann's workload through her binding.
	bob, allow := admin.as("bob")
	admin.add("v1", "Secret", "bobs", "stringData: {password: planted}")
	allow("own", "--verb get --resource secrets --resource-name bobs")
	testenv.Check(t, bob.Merge(t, request, "backingServiceSelectors: [{kind: Secret, resourceRef: bobs}]"))
	bob.fails(request, "NotPermitted", "bob, may not patch")
	if secret := admin.Secret(t, admin.namespace, "vars"); secret["KAFKAUSER_PASSWORD"] != "one" || len(secret) != 2 {
		t.Errorf("the Secret is %v", secret)
	}
}

func TestAnAuthorCannotBeForgedWhileTheWebhookIsAway(t *testing.T) {
	s := newSpace(t)
	honest := s.request("honest", "backingServiceSelectors: [{kind: Secret, resourceRef: other}]")
	hooks := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "stocktake-binder"}}
	only := func(selector map[string]string) {
		s.Edit(t, hooks, func() { hooks.Webhooks[0].ObjectSelector.MatchLabels = selector })
	}
	forged := honest.DeepCopy()
	forged.Object["spec"] = map[string]any{"backingServiceSelectors": []any{map[string]any{"kind": "Secret", "resourceRef": "db"}}}
	forged.SetName("forged")
	forged.SetResourceVersion("")
	// stamps waits until the API server has taken the change up.
	stamps := func(want bool) {
		testenv.Eventually(t, func() error {
			trial := forged.DeepCopy()
			trial.SetName("trial")
			trial.SetResourceVersion("")
			trial.SetAnnotations(nil)
			if err := s.Create(t.Context(), trial, client.DryRunAll); err != nil || (len(trial.GetAnnotations()) > 0) == want {
				return err
			}
			return errors.New("the API server has not noticed")
		})
	}
	only(map[string]string{"none": "such"})
	stamps(false)
	s.Add(t, forged)
	only(nil)
	stamps(true)
	s.fails(forged, "AuthorUnknown", meta.AuthorAnnotation)
	s.Edit(t, forged, func() { forged.SetAnnotations(map[string]string{meta.AuthorAnnotation: "me"}) })
	s.ready(forged)
}
