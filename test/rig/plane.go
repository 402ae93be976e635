package rig

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// ControlPlane is an API server and its etcd, on loopback. It has no node and no controllers.
type ControlPlane struct {
	*envtest.Environment
	// Kubeconfig is the path of an administrator's.
	Kubeconfig string
	audit      string
}

// StartControlPlane writes its kubeconfig in dir.
func StartControlPlane(dir string) (*ControlPlane, error) {
	server, err := testenv.Tool("kube-apiserver")
	if err != nil {
		return nil, err
	}
	plane := &ControlPlane{Kubeconfig: filepath.Join(dir, "kubeconfig"), audit: filepath.Join(dir, "audit.log"), Environment: &envtest.Environment{
		BinaryAssetsDirectory: filepath.Dir(server), UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute,
	}}
	if err := os.WriteFile(plane.audit+".yaml", []byte(auditPolicy), 0o600); err != nil {
		return nil, err
	}
	if err := plane.choosePorts(); err != nil {
		return nil, err
	}
	plane.ControlPlane.GetAPIServer().Configure().
		Set("audit-policy-file", plane.audit+".yaml").Set("audit-log-path", plane.audit).Set("audit-log-maxsize", "10000").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").Set("feature-gates", "ImageVolume=true").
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

// choosePorts replaces envtest's choice, which any connection may take before the servers listen.
func (p *ControlPlane) choosePorts() error {
	clients, errClients := testenv.FreeAddress()
	peers, errPeers := testenv.FreeAddress()
	port, errPort := testenv.FreePort()
	p.ControlPlane.Etcd = &envtest.Etcd{URL: &url.URL{Scheme: "http", Host: clients}}
	p.ControlPlane.Etcd.Configure().Set("listen-peer-urls", "http://"+peers)
	p.ControlPlane.GetAPIServer().ListenAddr = envtest.ListenAddr{Address: "127.0.0.1", Port: fmt.Sprint(port)}
	return errors.Join(errClients, errPeers, errPort)
}

// Run runs kubectl or helm as the administrator.
func (p *ControlPlane) Run(program string, args ...string) ([]byte, error) {
	return harness.Run(program, append([]string{"--kubeconfig", p.Kubeconfig}, args...)...)
}

// Install installs the chart under Pod Security "restricted". Its Deployments are only descriptions.
func (p *ControlPlane) Install(namespace string, flags ...string) error {
	if _, err := p.Run("helm", append([]string{"upgrade", "--install", "stocktake", harness.Chart(), "--namespace", namespace, "--create-namespace"}, flags...)...); err != nil {
		return err
	}
	if _, err := p.Run("kubectl", "label", "--overwrite", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted"); err != nil {
		return err
	}
	return p.AwaitCRDs()
}

// AwaitCRDs waits until each is established.
func (p *ControlPlane) AwaitCRDs() error { return harness.AwaitCRDs("--kubeconfig", p.Kubeconfig) }
