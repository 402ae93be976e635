package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// ComponentLabel names a Deployment's program.
const ComponentLabel = "app.kubernetes.io/component"

// Args does what kubelet would for a service's pod: it writes the NATS Secrets into dir, and returns
// the flags, which lead there.
func Args(ctx context.Context, c client.Reader, deployment *appsv1.Deployment, dir string) (args []string, err error) {
	pod := deployment.Spec.Template.Spec
	for _, volume := range pod.Volumes {
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret == nil {
				continue
			}
			var secret corev1.Secret
			if err := c.Get(ctx, client.ObjectKey{Namespace: deployment.Namespace, Name: source.Secret.Name}, &secret); err != nil {
				return nil, err
			}
			for name, data := range secret.Data {
				if err := atomicfile.Write(filepath.Join(dir, name), func(w io.Writer) error { _, err := w.Write(data); return err }); err != nil {
					return nil, err
				}
			}
		}
	}
	for _, arg := range pod.Containers[0].Args {
		args = append(args, strings.NewReplacer("$$", "$", "/etc/stocktake/nats", dir).Replace(arg))
	}
	return args, nil
}

func (r *Rig) newService(deployment *appsv1.Deployment) (*Service, error) {
	base := filepath.Join(r.Dir, strings.TrimPrefix(deployment.Name, "stocktake-"))
	if err := os.MkdirAll(base, 0o700); err != nil {
		return nil, err
	}
	args, err := Args(context.Background(), r, deployment, base)
	if err != nil {
		return nil, err
	}
	account := deployment.Spec.Template.Spec.ServiceAccountName
	has := func(flag string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, flag) })
	}
	if has("--nats-url") {
		args = append(args, "--nats-url", r.NATS.URL())
	}
	if file := filepath.Join(base, "token"); has("--vault-token-file") {
		token, err := r.Token(deployment.Namespace, account)
		if err = errors.Join(err, os.WriteFile(file, []byte(token), 0o600)); err != nil {
			return nil, err
		}
		args = append(args, "--vault-token-file", file)
	}
	config, err := r.KubeconfigOf(deployment.Namespace, account)
	return &Service{
		binary: filepath.Join(Binaries, deployment.Labels[ComponentLabel]), log: base + ".log",
		args: args, env: append([]string{"KUBECONFIG=" + config}, r.Env...),
	}, err
}

// Catalog is a running catalog.
type Catalog struct {
	*Service
	// Local and Exposed are its URLs. Data holds its index, and PVCDir a directory for each claim.
	Local, Exposed, Data, PVCDir string
}

// StartCatalog runs the chart's catalog, with any more flags, until the test ends. It can read the claim "sboms".
func (r *Rig) StartCatalog(t testing.TB, flags ...string) *Catalog {
	var deployment appsv1.Deployment
	testenv.Check(t, r.Get(t.Context(), client.ObjectKey{Namespace: r.namespace, Name: "stocktake-catalog"}, &deployment))
	local, exposed := testenv.Must(testenv.FreeAddress())(t), testenv.Must(testenv.FreeAddress())(t)
	c := &Catalog{Local: "http://" + local, Exposed: "http://" + exposed, Data: t.TempDir(), PVCDir: t.TempDir()}
	c.Service = testenv.Must(r.newService(&deployment))(t).Standby(append(flags, "--listen", local, "--expose", exposed, "--data-dir", c.Data, "--claims-dir", c.PVCDir)...)
	testenv.Check(t, errors.Join(os.Mkdir(filepath.Join(c.PVCDir, "sboms"), 0o755), c.Start()))
	t.Cleanup(func() { testenv.Check(t, errors.Join(c.Stop(), c.CheckLog())) })
	return c
}

// KubeconfigOf returns the path of a new kubeconfig with a ServiceAccount's rights.
func (r *Rig) KubeconfigOf(namespace, name string) (string, error) {
	token, err := r.Token(namespace, name)
	if err != nil {
		return "", err
	}
	server, path := r.Config.Host, filepath.Join(r.Dir, rand.Text()+".kubeconfig")
	if r.Proxy != nil {
		server = "https://" + r.Proxy.Address
	}
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"rig": {Server: server, CertificateAuthorityData: r.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"rig": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"rig": {Cluster: "rig", AuthInfo: "rig"}},
		CurrentContext: "rig",
	}, path)
}

// InitNATS runs the init container of the chart's NATS, which leaves its files in Dir.
func (r *Rig) InitNATS() error {
	var set appsv1.StatefulSet
	if err := r.Get(context.Background(), client.ObjectKey{Namespace: r.namespace, Name: "stocktake-nats"}, &set); err != nil {
		return err
	}
	config, err := r.KubeconfigOf(r.namespace, set.Spec.Template.Spec.ServiceAccountName)
	if err != nil {
		return err
	}
	command := exec.Command(filepath.Join(Binaries, "natsinit"), append(set.Spec.Template.Spec.InitContainers[0].Args, "--dir", r.Dir)...)
	command.Env = []string{"KUBECONFIG=" + config}
	if said, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, said)
	}
	return nil
}

// ConnectNATS logs in as one of the chart's users, or as natsd.Admin.
func (r *Rig) ConnectNATS(user string, options ...nats.Option) (*nats.Conn, error) {
	password := natsd.Admin
	if user != natsd.Admin {
		var secret corev1.Secret
		if err := r.Get(context.Background(), client.ObjectKey{Namespace: r.namespace, Name: "stocktake-nats-" + user}, &secret); err != nil {
			return nil, err
		}
		password = strings.TrimSpace(string(secret.Data["password"]))
	}
	if user != natsauth.SubscriberUser {
		options = append(options, nats.CustomInboxPrefix(natsauth.Inbox(messages.DefaultPrefix, user)))
	}
	return nats.Connect(r.NATS.URL(), append(options, nats.UserInfo(user, password), nats.RootCAs(filepath.Join(r.Dir, "ca.crt")))...)
}
