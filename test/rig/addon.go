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

// StartAddon installs the chart with an add-on, and more flags for helm. It starts only NATS and that add-on.
func (r *Rig) StartAddon(namespace, name string, flags ...string) error {
	r.namespace = namespace
	var deployment appsv1.Deployment
	err := r.ControlPlane.Install(namespace, append(flags, "--set", name+".enabled=true")...)
	if err == nil {
		err = r.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: "stocktake-" + name}, &deployment)
	}
	if err == nil {
		err = r.startNATS()
	}
	if err != nil {
		return err
	}
	return r.startAs(name, &deployment)
}

func (r *Rig) startAs(name string, deployment *appsv1.Deployment) error {
	service, err := r.newService(deployment)
	if err != nil {
		return err
	}
	r.Services[name] = service
	return service.Start()
}

// StartWebhookAddon is StartAddon for one with webhooks, and with args of its own. It is a stand-in for their Service.
func (r *Rig) StartWebhookAddon(namespace, name string, args []string, flags ...string) error {
	port, err := testenv.FreePort()
	if err != nil {
		return err
	}
	args = append(args, fmt.Sprint("--webhook-address=127.0.0.1:", port), "--webhook-hosts=localhost", "--leader-elect=false")
	if err := r.StartAddon(namespace, name, append(flags, "--set", name+".extraArgs={"+strings.Join(args, ",")+"}")...); err != nil {
		return err
	}
	if err := testenv.Poll(testenv.Timeout, func() error { return r.Services[name].Probe("/readyz") }); err != nil {
		return err
	}
	redirect := func(object, at, path string) error {
		patch := fmt.Sprintf(`[{"op": "remove", "path": "%s/clientConfig/service"}, {"op": "add", "path": "%[1]s/clientConfig/url", "value": "https://localhost:%d%s"}]`, at, port, path)
		_, err := r.ControlPlane.Run("kubectl", "patch", object, "--type=json", "--patch", patch)
		return err
	}
	var hooks admissionv1.MutatingWebhookConfiguration
	if name == "store" {
		err = errors.Join(redirect("validatingwebhookconfiguration/stocktake-store", "/webhooks/0", "/guard"),
			redirect("customresourcedefinition/garageclusters.garage.rajsingh.info", "/spec/conversion/webhook", "/convert"))
	} else if err = r.Get(context.Background(), client.ObjectKey{Name: "stocktake-" + name}, &hooks); err == nil {
		err = redirect("mutatingwebhookconfiguration/"+hooks.Name, "/webhooks/0", *hooks.Webhooks[0].ClientConfig.Service.Path)
	}
	if err != nil {
		return err
	}
	return r.awaitWebhook(name)
}

// hookedBy is an object that each add-on's webhooks see.
var hookedBy = map[string]string{
	"store":    "{apiVersion: garage.rajsingh.info/v1beta1, kind: GarageCluster, metadata: {name: probe}, spec: {}}",
	"binder":   "{apiVersion: servicebinding.io/v1, kind: ServiceBinding, metadata: {name: probe}, spec: {}}",
	"injector": `{apiVersion: v1, kind: Pod, metadata: {name: probe, labels: {vault-db-injector: "true"}}}`,
}

// awaitWebhook returns once the API server calls the new address, whatever the answer.
func (r *Rig) awaitWebhook(name string) error {
	objects, err := harness.Decode([]byte("---\n" + hookedBy[name]))
	if err != nil {
		return err
	}
	objects[0].SetNamespace(r.namespace)
	return testenv.Poll(testenv.Timeout, func() error {
		if err := r.Create(context.Background(), objects[0].DeepCopy(), client.DryRunAll); err != nil && strings.Contains(err.Error(), r.namespace+".svc") {
			return err
		}
		return nil
	})
}

// StartPlugin runs the injector's node plugin as its DaemonSet would, with more args.
func (r *Rig) StartPlugin(args ...string) error {
	var set appsv1.DaemonSet
	if err := r.Get(context.Background(), client.ObjectKey{Namespace: r.namespace + "-nri", Name: "stocktake-nri"}, &set); err != nil {
		return err
	}
	container := &set.Spec.Template.Spec.Containers[0]
	container.Args = append(container.Args, args...)
	return r.startAs("nri", &appsv1.Deployment{ObjectMeta: set.ObjectMeta, Spec: appsv1.DeploymentSpec{Template: set.Spec.Template}})
}
