package rig

import (
	"context"
	"errors"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// StartAddon installs the chart with one add-on enabled, passing flags to helm. It starts only NATS and that add-on.
func (r *Rig) StartAddon(namespace, name string, flags ...string) error {
	r.namespace = namespace
	if err := r.ControlPlane.Install(namespace, append(flags, "--set", name+".enabled=true")...); err != nil {
		return err
	}
	var deployment appsv1.Deployment
	if err := r.getFromRelease("stocktake-"+name, &deployment); err != nil {
		return err
	}
	if err := r.startNATS(); err != nil {
		return err
	}
	return r.startService(name, &deployment)
}

func (r *Rig) startService(name string, deployment *appsv1.Deployment) error {
	service, err := r.newService(deployment)
	if err != nil {
		return err
	}
	r.Services[name] = service
	return service.Start()
}

// StartWebhookAddon is like StartAddon for an add-on that serves webhooks, and passes args to the add-on. The rig
// has no Services, so it points the webhook configurations at the add-on's port on localhost.
func (r *Rig) StartWebhookAddon(namespace, name string, args []string, flags ...string) error {
	port, err := testenv.FreePort()
	if err != nil {
		return err
	}
	args = append(args,
		fmt.Sprint("--webhook-address=127.0.0.1:", port),
		"--webhook-hosts=localhost",
		"--leader-elect=false",
	)
	flags = append(flags, "--set", name+".extraArgs={"+strings.Join(args, ",")+"}")
	if err := r.StartAddon(namespace, name, flags...); err != nil {
		return err
	}
	if err := testenv.Poll(testenv.Timeout, func() error { return r.Services[name].Probe("/readyz") }); err != nil {
		return err
	}

	if err := r.redirectWebhooks(name, fmt.Sprint("https://localhost:", port)); err != nil {
		return err
	}
	return r.awaitWebhookRedirect(name)
}

func (r *Rig) redirectWebhooks(addon, baseURL string) error {
	if addon == "store" {
		const (
			validation = "validatingwebhookconfiguration/stocktake-store"
			crd        = "customresourcedefinition/garageclusters.garage.rajsingh.info"
		)
		return errors.Join(
			r.setWebhookURL(validation, "/webhooks/0", baseURL+"/guard"),
			r.setWebhookURL(crd, "/spec/conversion/webhook", baseURL+"/convert"),
		)
	}

	var config admissionv1.MutatingWebhookConfiguration
	if err := r.Get(context.Background(), client.ObjectKey{Name: "stocktake-" + addon}, &config); err != nil {
		return err
	}
	path := *config.Webhooks[0].ClientConfig.Service.Path
	return r.setWebhookURL("mutatingwebhookconfiguration/"+config.Name, "/webhooks/0", baseURL+path)
}

// setWebhookURL replaces the Service reference of the webhook at a JSON pointer with a URL.
func (r *Rig) setWebhookURL(object, pointer, url string) error {
	patch := fmt.Sprintf(`[
		{"op": "remove", "path": "%[1]s/clientConfig/service"},
		{"op": "add", "path": "%[1]s/clientConfig/url", "value": %[2]q}
	]`, pointer, url)
	_, err := r.ControlPlane.Run("kubectl", "patch", object, "--type=json", "--patch", patch)
	return err
}

// webhookProbes holds, for each add-on, an object whose creation calls the add-on's webhook.
var webhookProbes = map[string]string{
	"store":    "{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageCluster, metadata: {name: probe}, spec: {}}",
	"binder":   "{apiVersion: servicebinding.io/v1, kind: ServiceBinding, metadata: {name: probe}, spec: {}}",
	"injector": `{apiVersion: v1, kind: Pod, metadata: {name: probe, labels: {vault-db-injector: "true"}}}`,
}

// awaitWebhookRedirect waits until the API server no longer calls the add-on's Service. It does not matter whether
// the webhook admits the probe.
func (r *Rig) awaitWebhookRedirect(addon string) error {
	objects, err := harness.Decode([]byte("---\n" + webhookProbes[addon]))
	if err != nil {
		return err
	}
	probe := objects[0]
	probe.SetNamespace(r.namespace)
	return testenv.Poll(testenv.Timeout, func() error {
		err := r.Create(context.Background(), probe.DeepCopy(), client.DryRunAll)
		if err != nil && strings.Contains(err.Error(), r.namespace+".svc") {
			return err
		}
		return nil
	})
}

// StartPlugin runs the injector's NRI plugin as its DaemonSet would, with extra arguments.
func (r *Rig) StartPlugin(args ...string) error {
	var daemonSet appsv1.DaemonSet
	key := client.ObjectKey{Namespace: r.namespace + "-nri", Name: "stocktake-nri"}
	if err := r.Get(context.Background(), key, &daemonSet); err != nil {
		return err
	}
	container := &daemonSet.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, args...)
	return r.startService("nri", &appsv1.Deployment{
		ObjectMeta: daemonSet.ObjectMeta,
		Spec:       appsv1.DeploymentSpec{Template: daemonSet.Spec.Template},
	})
}
