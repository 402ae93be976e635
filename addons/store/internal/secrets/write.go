package secrets

import (
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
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

// Output describes the Secret of a GarageKey or a GarageAdminToken.
type Output struct {
	Name    string
	Entries []Entry
	// Previous is the owner's status.secretRef, which is nil until the first write.
	Previous *v1beta1.SecretRef
}

// Write creates or updates the owner's Secret. If the Secret was renamed, it deletes the previous one.
func Write(ctx context.Context, kube owned.Writer, owner client.Object, output Output) error {
	data := map[string][]byte{}
	for _, entry := range output.Entries {
		if _, duplicate := data[entry.Key]; duplicate {
			return status.InvalidSpec("spec.secretTemplate puts two values under %q. Rename one.", entry.Key)
		}
		data[entry.Key] = []byte(entry.Value)
	}

	secret := Named(owner.GetNamespace(), output.Name)
	if err := kube.CreateOrUpdate(ctx, owner, secret, func() { secret.Data = data }); err != nil {
		return err
	}

	if output.Previous == nil || output.Previous.Name == output.Name {
		return nil
	}
	return kube.DeleteOwned(ctx, owner, Named(owner.GetNamespace(), output.Previous.Name))
}
