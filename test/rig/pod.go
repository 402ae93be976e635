package rig

import (
	"context"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/storage/atomicfile"
)

// ComponentLabel is the label whose value names the binary that a Deployment runs.
const ComponentLabel = "app.kubernetes.io/component"

// catalogURLFlag precedes the address at which the dispatcher, its Jobs and the matcher reach the catalog.
const catalogURLFlag = "--catalog-url="

// natsMountPath is where the chart mounts a service's NATS Secrets.
const natsMountPath = "/etc/stocktake/nats"

// Args prepares a Deployment's container to run as a local process, as the kubelet would for its pod. It writes
// the projected NATS Secrets into dir, and returns the container's arguments with their paths changed to dir.
func Args(ctx context.Context, c client.Reader, deployment *appsv1.Deployment, dir string) ([]string, error) {
	pod := deployment.Spec.Template.Spec
	for _, name := range projectedSecrets(pod.Volumes) {
		if err := writeSecret(ctx, c, client.ObjectKey{Namespace: deployment.Namespace, Name: name}, dir); err != nil {
			return nil, err
		}
	}

	var args []string
	replacer := strings.NewReplacer("$$", "$", natsMountPath, dir)
	for _, arg := range pod.Containers[0].Args {
		if strings.HasPrefix(arg, catalogURLFlag) {
			arg = catalogURLFlag // A local process cannot reach the Service, and must not look up its name.
		}
		args = append(args, replacer.Replace(arg))
	}
	return args, nil
}

func projectedSecrets(volumes []corev1.Volume) (names []string) {
	for _, volume := range volumes {
		if volume.Projected == nil {
			continue
		}
		for _, source := range volume.Projected.Sources {
			if source.Secret != nil {
				names = append(names, source.Secret.Name)
			}
		}
	}
	return names
}

// writeSecret writes each key of a Secret to a file in dir. A running replica may be reading the same files.
func writeSecret(ctx context.Context, c client.Reader, key client.ObjectKey, dir string) error {
	var secret corev1.Secret
	if err := c.Get(ctx, key, &secret); err != nil {
		return err
	}
	for name, data := range secret.Data {
		err := atomicfile.Write(filepath.Join(dir, name), func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// newService returns a replica of the Deployment that has not been started.
func (r *Rig) newService(deployment *appsv1.Deployment) (*Service, error) {
	dir := filepath.Join(r.Dir, strings.TrimPrefix(deployment.Name, "stocktake-"))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	args, err := Args(context.Background(), r, deployment, dir)
	if err != nil {
		return nil, err
	}

	account := deployment.Spec.Template.Spec.ServiceAccountName
	if hasFlag(args, "--nats-url") {
		args = append(args, "--nats-url", r.NATS.URL())
	}
	if hasFlag(args, catalogURLFlag) {
		args = append(args, catalogURLFlag+"https://"+r.UploadAddress)
	}
	if hasFlag(args, "--vault-token-file") {
		tokenFile := filepath.Join(dir, "token")
		if err := r.writeToken(deployment.Namespace, account, tokenFile); err != nil {
			return nil, err
		}
		args = append(args, "--vault-token-file", tokenFile)
	}

	kubeconfig, err := r.KubeconfigOf(deployment.Namespace, account)
	if err != nil {
		return nil, err
	}
	return &Service{
		binary:  filepath.Join(Binaries, deployment.Labels[ComponentLabel]),
		logFile: dir + ".log",
		args:    args,
		env:     append([]string{"KUBECONFIG=" + kubeconfig}, r.Env...),
	}, nil
}

func hasFlag(args []string, flag string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, flag) })
}

func (r *Rig) writeToken(namespace, account, file string) error {
	token, err := r.Token(namespace, account)
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(token), 0o600)
}

// KubeconfigOf writes a kubeconfig that authenticates as a ServiceAccount, and returns its path.
func (r *Rig) KubeconfigOf(namespace, name string) (string, error) {
	token, err := r.Token(namespace, name)
	if err != nil {
		return "", err
	}
	cluster := &clientcmdapi.Cluster{Server: r.Config.Host, CertificateAuthorityData: r.Config.CAData}
	if r.Proxy != nil {
		cluster.Server = "https://" + r.Proxy.Address
	}

	path := filepath.Join(r.Dir, rand.Text()+".kubeconfig")
	return path, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"rig": cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"rig": {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"rig": {Cluster: "rig", AuthInfo: "rig"}},
		CurrentContext: "rig",
	}, path)
}
