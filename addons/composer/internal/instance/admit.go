package instance

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/intent"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/manifest"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/rights"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// admit judges what has been rendered, gives the instance the rights for it, and tries it on the
// API server. After a refusal everything is as it was.
func (p *pass) admit(ctx context.Context, text string, meant intent.Intent) (*bytes.Buffer, error) {
	objects, err := manifest.Parse(text, p.Cluster, p.key.Namespace)
	if err == nil {
		err = meant.Check(objects)
	}
	if err != nil {
		return nil, err
	}
	var toTry []manifest.Object
	for _, object := range objects {
		live, err := p.Cluster.Get(ctx, object.Ref)
		if err != nil {
			return nil, err
		} else if live != nil && !p.owns(live) && !slices.ContainsFunc(p.status.Managed, object.Ref.Is) {
			return nil, owned.NameTakenError{Kind: object.Ref.Kind, Name: path.Join(object.Ref.Namespace, object.Ref.Name)}
		}
		if p.mark(object); live == nil || !object.IsHook() { // Helm deletes a hook before it makes it again
			toTry = append(toTry, object)
		}
	}
	if err = p.grant(ctx, objects); err == nil {
		err = p.dryRun(ctx, toTry)
	}
	if err != nil {
		trusted, unreadable := p.trusted()
		return nil, errors.Join(err, unreadable, p.grant(ctx, trusted))
	}
	for _, ref := range manifest.Refs(objects) {
		p.status.Managed = append(slices.DeleteFunc(p.status.Managed, ref.Is), ref)
	}
	if p.status.Digest == "" {
		p.set(v1alpha1.ConditionReady, false, v1alpha1.ReasonCreating, "Its release is being installed.")
	}
	if err := p.save(ctx, p.projected()); err != nil {
		return nil, err
	}
	return manifest.Encode(objects)
}

// mark adds Helm's own marks too, so that a repair from the stored manifest keeps them.
func (p *pass) mark(object manifest.Object) {
	marks, notes := labels.Set{v1alpha1.InstanceLabel: p.key.id()}, labels.Set{v1alpha1.OwnerAnnotation: p.key.String()}
	if !object.IsHook() {
		marks[owned.Label], notes["meta.helm.sh/release-name"], notes["meta.helm.sh/release-namespace"] = "Helm", p.release.Name, p.key.Namespace
	}
	object.SetLabels(labels.Merge(object.GetLabels(), marks))
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), notes))
}

// trusted returns the last revision's objects, if the status vouches for it.
func (p *pass) trusted() ([]manifest.Object, error) {
	if p.last == nil || release.Digest(p.last) != p.status.Digest {
		return nil, nil
	}
	return manifest.Parse(release.Text(p.last), p.Cluster, p.key.Namespace)
}

// grant lets the instance apply the objects, and delete any others that it has.
func (p *pass) grant(ctx context.Context, objects []manifest.Object) error {
	need := rights.For(objects, p.status.Managed)
	if len(need) > 0 {
		need = need.With(p.definition.Spec.Permissions.Rules, p.key.Namespace, p.release.Name)
	}
	return p.identity.Set(ctx, need)
}

func (p *pass) dryRun(ctx context.Context, objects []manifest.Object) error {
	for _, object := range objects {
		_, err := p.apply(ctx, object, metav1.DryRunAll)
		// It may need another of the release's objects, such as its namespace or ServiceAccount.
		if err != nil && !slices.ContainsFunc(objects, func(other manifest.Object) bool {
			return !other.Ref.Is(object.Ref) && strings.Contains(err.Error(), `"`+other.Ref.Name+`" not found`)
		}) {
			return reasons.DryRunRefused.Errorf("The API server would refuse the %s: %s", object.Ref, redact.Text(err.Error(), 1500))
		}
	}
	return nil
}

// apply is a server-side apply, as the instance and as Helm's field manager.
func (p *pass) apply(ctx context.Context, object manifest.Object, dryRun ...string) (result *unstructured.Unstructured, err error) {
	data, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: v1alpha1.Manager, Force: new(true), FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun}
	err = p.onceGranted(func() error {
		result, err = p.release.As.For(object.Ref).Patch(ctx, object.Ref.Name, types.ApplyPatchType, data, options)
		return err
	})
	return result, err
}

// onceGranted allows for the moment that the API server takes to notice a new binding.
func (p *pass) onceGranted(request func() error) error {
	return retry.OnError(wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Steps: 9}, func(err error) bool {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), p.identity.User())
	}, request)
}
