package webhookserver

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/kube/secretgen"
)

// certificate follows the Secret through the API, since kubelet takes a minute to show a change in a volume.
type certificate struct {
	secrets corev1client.SecretInterface
	client  client.Client
	secret  string
	dir     string
	current atomic.Pointer[tls.Certificate]
	loaded  atomic.Bool

	// crd is given the authority. told is the one that it last got, and when.
	crd    string
	told   []byte
	toldAt time.Time
}

func (c *certificate) NeedLeaderElection() bool { return false }

func (c *certificate) Start(ctx context.Context) error {
	defer os.RemoveAll(c.dir)
	for {
		wait := 5 * time.Second
		if err := c.load(ctx); err != nil && ctx.Err() == nil {
			log.Log.Error(err, "Loading the webhook's certificate")
			wait = time.Second
		} else if !c.loaded.Load() {
			wait = 200 * time.Millisecond
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

// load leaves a missing Secret empty, for the rotator to fill. That then waits for the file.
func (c *certificate) load(ctx context.Context) error {
	secret, err := secretgen.GetOrCreate(ctx, c.secrets, metav1.ObjectMeta{Name: c.secret}, func() (secretgen.Data, error) { return nil, nil })
	if err != nil || len(secret.Data) == 0 {
		return err
	}
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil //nolint:nilerr // the rotator replaces a pair that cannot be read
	} else if c.current.Swap(&pair) == nil {
		if err := os.WriteFile(filepath.Join(c.dir, corev1.TLSCertKey), secret.Data[corev1.TLSCertKey], 0o600); err != nil {
			return err
		}
	}
	if err = c.tellCRD(ctx, secret.Data["ca.crt"]); err == nil {
		c.loaded.Store(true)
	}
	return err
}

// tellCRD does what the rotator could do only by holding every CRD of the cluster in memory. It is
// repeated each minute, in case the CRD has been replaced.
func (c *certificate) tellCRD(ctx context.Context, authority []byte) error {
	if c.crd == "" || bytes.Equal(authority, c.told) && time.Since(c.toldAt) < time.Minute {
		return nil
	}
	crd := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}}
	if err := c.client.Get(ctx, client.ObjectKey{Name: c.crd}, crd); err != nil {
		return err
	}
	encoded := base64.StdEncoding.EncodeToString(authority)
	if config, converts, _ := unstructured.NestedMap(crd.Object, "spec", "conversion", "webhook", "clientConfig"); converts && config["caBundle"] != encoded {
		patch := fmt.Appendf(nil, `{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":%q}}}}}`, encoded)
		if err := c.client.Patch(ctx, crd, client.RawPatch(types.MergePatchType, patch)); err != nil {
			return err
		}
	}
	c.told, c.toldAt = authority, time.Now()
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := c.current.Load(); pair != nil {
		return pair, nil
	}
	return nil, errors.New("no certificate has been issued yet")
}
