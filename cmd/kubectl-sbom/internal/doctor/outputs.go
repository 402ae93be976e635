package doctor

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// checkOutput checks the catalog, the PVC or the Secret through which a scan's SBOMs are read.
func (d *doctor) checkOutput(ctx context.Context, check string, scan *kusari.NamespaceScan, spec *scanspec.Spec) {
	if spec.Output.Type == kusari.OutputCatalog {
		if d.installation.Deployment("catalog") == nil {
			d.report(Failed, check, "It has no output, and the catalog is not installed. "+
				"Give it an output, or set the chart's catalog.enabled to true.")
		}
		return
	}
	if spec.Output.Type == kusari.OutputPVC {
		d.checkPVC(ctx, check, spec.Output.Root)
		return
	}
	if key := spec.ConsumerSecret(scan, d.installation.Namespace); key.Name != "" {
		d.checkCredentials(ctx, check, spec, key)
	}
}

func (d *doctor) checkPVC(ctx context.Context, check, name string) {
	namespace := d.installation.Namespace
	var pvc corev1.PersistentVolumeClaim
	err := d.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &pvc)
	switch {
	case apierrors.IsNotFound(err):
		d.report(Failed, check, "The namespace %s has no PVC %s. Create it there, or correct the name.", namespace, name)
	case err != nil:
		d.reportError(check, err)
	default:
		d.checkBound(check, &pvc)
	}
}

// checkCredentials checks that a Secret has the keys that the output needs. It does not contact the output.
func (d *doctor) checkCredentials(ctx context.Context, check string, spec *scanspec.Spec, key client.ObjectKey) {
	secret := d.getSecretOrReport(ctx, check, key)
	if secret == nil {
		return
	}
	if _, err := (sbomreader.Opener{}).Remote(ctx, spec.Output, secret); err != nil {
		d.reportError(check, err)
		return
	}
	if spec.Output.Type != kusari.OutputOCI {
		return
	}

	credentials, _ := keyring.FromSecret(secret.Data) // Remote has already parsed the Secret
	if len(credentials.For(spec.Output.Root)) == 0 {
		d.report(Failed, check, "The Secret %s has no credentials for %s. Add them.", key, spec.Output.Root)
	}
}

func (d *doctor) checkFallbackPullSecrets(ctx context.Context) {
	const check = "fallback pull secret"
	for name := range strings.SplitSeq(d.installation.Flag("dispatcher", "fallback-pull-secrets"), ",") {
		if name == "" {
			continue
		}
		secret := d.getSecretOrReport(ctx, check, client.ObjectKey{Namespace: d.installation.Namespace, Name: name})
		if secret == nil {
			continue
		}
		if _, err := keyring.FromSecret(secret.Data); err != nil {
			d.reportError(check+" "+name, err)
		}
	}
}

// getSecretOrReport returns the Secret. If it cannot be read, it reports why and returns nil.
func (d *doctor) getSecretOrReport(ctx context.Context, check string, key client.ObjectKey) *corev1.Secret {
	var secret corev1.Secret
	err := d.Get(ctx, key, &secret)
	if apierrors.IsNotFound(err) {
		d.report(Failed, check, "The namespace %s has no Secret %s. Create it there, or correct the name.",
			key.Namespace, key.Name)
		return nil
	}
	if err != nil {
		d.reportError(check, err)
		return nil
	}
	return &secret
}
