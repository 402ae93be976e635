package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// Plane is an API server and its etcd, on loopback. It has no node and no controllers.
type Plane struct {
	*envtest.Environment
	// Kubeconfig is the path of an administrator's.
	Kubeconfig string
}

// StartPlane writes its kubeconfig in dir.
func StartPlane(dir string) (*Plane, error) {
	server, err := testenv.Tool("kube-apiserver")
	if err != nil {
		return nil, err
	}
	plane := &Plane{Kubeconfig: filepath.Join(dir, "kubeconfig"), Environment: &envtest.Environment{
		BinaryAssetsDirectory: filepath.Dir(server), UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}}
	plane.ControlPlane.GetAPIServer().Configure().
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none").
		Set("shutdown-watch-termination-grace-period", "1s") // or any open watch holds it up for a minute
	if _, err := plane.Start(); err != nil {
		return nil, fmt.Errorf("starting the control plane: %w", err)
	}
	if err := os.WriteFile(plane.Kubeconfig, plane.KubeConfig, 0o600); err != nil {
		return nil, errors.Join(err, plane.Stop())
	}
	return plane, nil
}

// Run runs kubectl or helm as the administrator.
func (p *Plane) Run(program string, args ...string) ([]byte, error) {
	return harness.Run(program, append([]string{"--kubeconfig", p.Kubeconfig}, args...)...)
}

// Install installs the chart under Pod Security "restricted". Its Deployments are only descriptions.
func (p *Plane) Install(namespace, natsURL string, flags ...string) error {
	if _, err := p.Run("helm", append([]string{
		"upgrade", "--install", "stocktake", harness.Chart(), "--namespace", namespace, "--create-namespace",
		"--set", "nats.enabled=false,nats.url=" + natsURL,
	}, flags...)...); err != nil {
		return err
	}
	if _, err := p.Run("kubectl", "label", "--overwrite", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted"); err != nil {
		return err
	}
	_, err := p.Run("kubectl", "wait", "--for=condition=Established", "customresourcedefinitions", "--all")
	return err
}

// Args returns the flags that the chart has given a service.
func Args(c client.Reader, namespace, service string) (args []string, err error) {
	var list appsv1.DeploymentList
	labels := client.MatchingLabels{"app.kubernetes.io/name": "stocktake", "app.kubernetes.io/component": service}
	if err := c.List(context.Background(), &list, client.InNamespace(namespace), labels); err != nil {
		return nil, err
	} else if len(list.Items) == 0 {
		return nil, fmt.Errorf("the namespace %s has no Deployment of the %s", namespace, service)
	}
	for _, arg := range list.Items[0].Spec.Template.Spec.Containers[0].Args {
		args = append(args, strings.ReplaceAll(arg, "$$", "$")) // as kubelet does
	}
	return args, nil
}
