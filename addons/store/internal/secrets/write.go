package secrets

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// Entry is one key and value of a Secret.
type Entry struct{ Key, Value string }

// Entries returns a map's entries, sorted by key.
func Entries(values map[string]string) []Entry {
	var entries []Entry
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, Entry{Key: key, Value: values[key]})
	}
	return entries
}

// templateLabelsAnnotation lists the labels of a Secret that came from its template, so that they can be removed.
const templateLabelsAnnotation = meta.Group + "/template-labels"

// Output describes the Secret of a GarageKey, a GarageAdminToken or a BucketAccess.
type Output struct {
	Name    string
	Labels  map[string]string
	Entries []Entry
}

// Included reports whether a template includes a value that is included by default.
func Included(setting *bool) bool { return setting == nil || *setting }

// Write creates or updates a Secret of the owner.
func Write(ctx context.Context, kube owned.Writer, owner client.Object, output Output) error {
	data := map[string][]byte{}
	for _, entry := range output.Entries {
		if _, duplicate := data[entry.Key]; duplicate {
			return status.InvalidSpec("spec.secretTemplate puts two values under %q. Rename one.", entry.Key)
		}
		data[entry.Key] = []byte(entry.Value)
	}

	secret := Named(owner.GetNamespace(), output.Name)
	return kube.CreateOrUpdate(ctx, owner, secret, func() {
		secret.Data = data
		setTemplateLabels(&secret.ObjectMeta, output.Labels)
	})
}

// WriteAndRecord also records the Secret in statusRef, which is the owner's status.secretRef. If the Secret was
// renamed, it deletes the previous one.
func WriteAndRecord(
	ctx context.Context, kube owned.Writer, owner client.Object, output Output, statusRef **v1beta1.SecretRef,
) error {
	if err := Write(ctx, kube, owner, output); err != nil {
		return err
	}

	if previous := *statusRef; previous != nil && previous.Name != output.Name {
		if err := kube.DeleteOwned(ctx, owner, Named(owner.GetNamespace(), previous.Name)); err != nil {
			return err
		}
	}
	*statusRef = &v1beta1.SecretRef{Name: output.Name}
	return nil
}

// setTemplateLabels replaces the labels from an earlier template, and keeps those that others have set.
func setTemplateLabels(secret *metav1.ObjectMeta, template map[string]string) {
	for name := range strings.SplitSeq(secret.Annotations[templateLabelsAnnotation], ",") {
		delete(secret.Labels, name)
	}
	delete(secret.Annotations, templateLabelsAnnotation)
	if len(template) > 0 {
		secret.Labels = labels.Merge(secret.Labels, template)
		names := slices.Sorted(maps.Keys(template))
		metav1.SetMetaDataAnnotation(secret, templateLabelsAnnotation, strings.Join(names, ","))
	}
}
