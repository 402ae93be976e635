package rig

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// ControlPlane is an API server and its etcd, on loopback. It has no node and no controllers.
type ControlPlane struct {
	*envtest.Environment
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	auditLog   string
}

// StartControlPlane starts etcd and the API server. It writes the kubeconfig and the audit log in dir.
func StartControlPlane(dir string) (*ControlPlane, error) {
	apiServer, err := testenv.Tool("kube-apiserver")
	if err != nil {
		return nil, err
	}
	plane := &ControlPlane{
		Environment: &envtest.Environment{
			BinaryAssetsDirectory:    filepath.Dir(apiServer),
			UseExistingCluster:       new(false),
			ControlPlaneStartTimeout: 2 * time.Minute,
			ControlPlaneStopTimeout:  time.Minute,
		},
		Kubeconfig: filepath.Join(dir, "kubeconfig"),
		auditLog:   filepath.Join(dir, "audit.log"),
	}
	if err := errors.Join(plane.choosePorts(), plane.configureAPIServer()); err != nil {
		return nil, err
	}

	if _, err := plane.Start(); err != nil {
		return nil, fmt.Errorf("starting the control plane: %w", err)
	}
	if err := os.WriteFile(plane.Kubeconfig, plane.KubeConfig, 0o600); err != nil {
		return nil, errors.Join(err, plane.Stop())
	}
	return plane, nil
}

func (p *ControlPlane) configureAPIServer() error {
	policyFile := p.auditLog + ".yaml"
	p.ControlPlane.GetAPIServer().Configure().
		Set("audit-policy-file", policyFile).
		Set("audit-log-path", p.auditLog).
		Set("audit-log-maxsize", "10000").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("feature-gates", "ImageVolume=true").
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		// Without this flag, any open watch delays shutdown by a minute.
		Set("shutdown-watch-termination-grace-period", "1s")
	return os.WriteFile(policyFile, []byte(auditPolicy), 0o600)
}

// choosePorts replaces envtest's ephemeral ports, which an outgoing connection could take before the servers listen.
func (p *ControlPlane) choosePorts() error {
	etcdAddress, etcdErr := testenv.FreeAddress()
	peerAddress, peerErr := testenv.FreeAddress()
	apiPort, apiErr := testenv.FreePort()
	p.ControlPlane.Etcd = &envtest.Etcd{URL: &url.URL{Scheme: "http", Host: etcdAddress}}
	p.ControlPlane.Etcd.Configure().Set("listen-peer-urls", "http://"+peerAddress)
	p.ControlPlane.GetAPIServer().ListenAddr = envtest.ListenAddr{Address: "127.0.0.1", Port: fmt.Sprint(apiPort)}
	return errors.Join(etcdErr, peerErr, apiErr)
}

// Run runs kubectl or helm as the administrator.
func (p *ControlPlane) Run(program string, args ...string) ([]byte, error) {
	return harness.Run(program, append([]string{"--kubeconfig", p.Kubeconfig}, args...)...)
}

// Install installs or upgrades the chart, and enforces the "restricted" Pod Security Standard in its namespace.
// No controller acts on the chart's Deployments, so Install starts no service. The default scan would scan every test's
// images, so it is off unless a --set flag turns it on.
func (p *ControlPlane) Install(namespace string, flags ...string) error {
	args := []string{"upgrade", "--install", "stocktake", harness.Chart(), "--namespace", namespace, "--create-namespace"}
	if !slices.Contains(flags, "--reuse-values") {
		args = append(args, "--set", "defaultScan.enabled=false")
	}
	if _, err := p.Run("helm", append(args, flags...)...); err != nil {
		return err
	}
	if _, err := p.Run("kubectl", "label", "--overwrite", "namespace", namespace, harness.RestrictedLabel); err != nil {
		return err
	}
	return p.AwaitCRDs()
}

// AwaitCRDs waits until every CRD is established.
func (p *ControlPlane) AwaitCRDs() error { return harness.AwaitCRDs("--kubeconfig", p.Kubeconfig) }
