package doctor

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/sbomreader"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (d *doctor) scans(ctx context.Context, namespace string) {
	for name := range strings.FieldsFuncSeq(d.installation.Flag("dispatcher", "fallback-pull-secrets"), func(r rune) bool { return r == ',' }) {
		if secret := d.secret(ctx, "fallback pull secret", client.ObjectKey{Namespace: d.installation.Namespace, Name: name}); secret != nil {
			_, err := keyring.FromSecret(secret.Data)
			d.failed("fallback pull secret "+name, err)
		}
	}
	var list kusari.NamespaceScanList
	if d.failed("scans", d.List(ctx, &list, client.InNamespace(namespace))) {
		return
	} else if len(list.Items) == 0 && namespace != "" {
		d.say(Warning, "scans", "The namespace %s has no NamespaceScan.", namespace)
	} else if len(list.Items) == 0 {
		d.say(Warning, "scans", "There is no NamespaceScan. The chart's notes have one to start with: helm get notes")
	}
	for i, stale := range d.Stale(ctx, list.Items) {
		d.scan(ctx, &list.Items[i], stale)
	}
	if catalog := d.installation.Service("catalog"); catalog != nil && catalog.Status.ReadyReplicas > 0 {
		d.index(ctx)
	}
}

func (d *doctor) scan(ctx context.Context, scan *kusari.NamespaceScan, stale string) {
	check, before := "scan "+scan.Namespace+"/"+scan.Name, len(d.findings)
	plan, problem := scanspec.Parse(&scan.Spec)
	if problem != nil {
		d.say(Failed, check, "%s", problem.Message)
		return
	}
	if plan.Output.Type == kusari.OutputPVC {
		d.claim(ctx, check, plan.Output.Root)
	} else if key := plan.ConsumerSecret(scan, d.installation.Namespace); key.Name != "" {
		d.login(ctx, check, plan, key)
	}
	for _, warning := range scan.Status.Warnings {
		d.say(Warning, check, "%s", warning.Message)
	}
	d.podsNotStarted(ctx, check, scan)
	switch ready := scan.Status.Ready(); {
	case ready.Reason == "":
		d.say(Failed, check, "It has no status. The aggregator is down, or its namespace is not in the chart's watchNamespaces.")
	case inventory.Blocked(scan) && !scan.Spec.Suspend:
		d.say(Failed, check, "%s: %s", ready.Reason, ready.Message)
	case stale != "":
		d.say(Failed, check, "%s: %s", kusari.ReasonStale, stale)
	case ready.Reason == kusari.ReasonScanFailed, ready.Reason == kusari.ReasonNoImagesInScope, scan.Spec.Suspend:
		d.say(Warning, check, "%s", ready.Message)
	case len(d.findings) == before:
		d.say(OK, check, "%s", ready.Message)
	}
}

func (d *doctor) grants(ctx context.Context, namespace string) {
	var list stocktake.ScanGrantList
	if d.failed("grants", d.List(ctx, &list, client.InNamespace(namespace))) {
		return
	}
	for _, grant := range list.Items {
		if valid := meta.FindStatusCondition(grant.Status.Conditions, stocktake.ConditionValid); valid != nil && valid.Status == metav1.ConditionFalse {
			d.say(Failed, "grant "+grant.Namespace+"/"+grant.Name, "%s", valid.Message)
		}
	}
}

func (d *doctor) secret(ctx context.Context, check string, key client.ObjectKey) *corev1.Secret {
	var secret corev1.Secret
	if err := d.Get(ctx, key, &secret); apierrors.IsNotFound(err) {
		d.say(Failed, check, "The namespace %s has no Secret %s. Create it there, or correct the name.", key.Namespace, key.Name)
		return nil
	} else if d.failed(check, err) {
		return nil
	}
	return &secret
}

// login checks a Secret's keys, and sends them nowhere.
func (d *doctor) login(ctx context.Context, check string, plan *scanspec.Plan, key client.ObjectKey) {
	secret := d.secret(ctx, check, key)
	if secret == nil {
		return
	}
	if _, err := (sbomreader.Opener{}).Remote(ctx, plan.Output, secret); d.failed(check, err) || plan.Output.Type != kusari.OutputOCI {
		return
	}
	if logins, _ := keyring.FromSecret(secret.Data); len(logins.For(plan.Output.Root)) == 0 {
		d.say(Failed, check, "The Secret %s has no login for %s. Add one.", key, plan.Output.Root)
	}
}

func (d *doctor) claim(ctx context.Context, check, name string) {
	var claim corev1.PersistentVolumeClaim
	switch err := d.Get(ctx, client.ObjectKey{Namespace: d.installation.Namespace, Name: name}, &claim); {
	case apierrors.IsNotFound(err):
		d.say(Failed, check, "The namespace %s has no claim %s. Create it there, or correct the name.", d.installation.Namespace, name)
		return
	case d.failed(check, err):
	case claim.Status.Phase != corev1.ClaimBound:
		d.say(Warning, check, "The claim %s is not bound. If that lasts, see: kubectl describe pvc -n %s %s", name, claim.Namespace, name)
	}
	if catalog := d.installation.Service("catalog"); catalog != nil && !slices.ContainsFunc(catalog.Spec.Template.Spec.Volumes, func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == name
	}) {
		d.say(Warning, check, "The catalog does not mount the claim %s, so these SBOMs cannot be searched. Add it to the chart's catalog.claims.", name)
	}
}

func (d *doctor) index(ctx context.Context) {
	overview, err := cluster.Ask[catalogapi.Overview](ctx, d.Cluster, "overview")
	if d.failed("index", err) {
		return
	}
	if unread := inventory.Filter(overview.UnsearchedImages, func(image catalogapi.Image) bool { return image.SBOM != nil }); len(unread) > 0 {
		d.say(Warning, "index", "It lacks %d of the SBOMs, such as that of %s: %s", len(unread), unread[0].Name(), unread[0].Message)
	} else {
		d.say(OK, "index", "It has the SBOMs of %d images.", overview.Searched)
	}
}
