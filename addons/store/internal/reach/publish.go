package reach

import (
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// Entry is one value of a Secret.
type Entry struct{ Key, Value string }

// Entries returns a map's, in order.
func Entries(values map[string]string) (entries []Entry) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		entries = append(entries, Entry{Key: key, Value: values[key]})
	}
	return entries
}

// Publish keeps an object's Secret and notes it in ref. It removes the one that ref named before.
func Publish(ctx context.Context, k owned.Writer, owner client.Object, ref **v1beta1.SecretRef, name string, entries ...Entry) error {
	data := map[string][]byte{}
	for _, entry := range entries {
		if _, twice := data[entry.Key]; twice {
			return settle.Refuse(settle.ReasonInvalidSpec, "spec.secretTemplate puts two values under %q. Rename one.", entry.Key)
		}
		data[entry.Key] = []byte(entry.Value)
	}
	secret := Secret(owner.GetNamespace(), name)
	if err := k.CreateOrUpdate(ctx, owner, secret, func() { secret.Data = data }); err != nil {
		return err
	}
	if old := *ref; old != nil && old.Name != name {
		if err := k.DeleteOwned(ctx, owner, Secret(owner.GetNamespace(), old.Name)); err != nil {
			return err
		}
	}
	*ref = &v1beta1.SecretRef{Name: name}
	return nil
}
