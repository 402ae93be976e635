package catalogprobe

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/kube/secretgen"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

// matcherInterval is how often the matcher's Secret is checked while the catalog's stays the same.
const matcherInterval = 30 * time.Second

var errForeignSecret = errors.New("a Secret of that name exists, and is not Stocktake's: give it another name")

// matcherSecret keeps the matcher's Secret in step with the catalog's. The matcher cannot read the catalog's, whose
// key signs every token.
type matcherSecret struct {
	Secret
	// written is what the Secret held at checkedAt.
	written   secretgen.Data
	checkedAt time.Time
	lastError string
}

// keep only logs a failure, because Jobs do not depend on the matcher. catalog is nil if its Secret was never read.
func (m *matcherSecret) keep(ctx context.Context, catalog *jobspec.Catalog, now time.Time) {
	if m.MatcherName == "" || catalog == nil {
		return
	}
	data := matchapi.SecretData(catalog.Certificate, catalog.SigningKey)
	if reflect.DeepEqual(data, m.written) && now.Sub(m.checkedAt) < matcherInterval {
		return
	}

	err := m.write(ctx, data)
	if err == nil {
		m.written, m.checkedAt, m.lastError = data, now, ""
	} else if ctx.Err() == nil && err.Error() != m.lastError {
		m.lastError = err.Error()
		log.FromContext(ctx).Error(err, "Could not write the matcher's Secret", "secret", m.MatcherName)
	}
}

func (m *matcherSecret) write(ctx context.Context, data secretgen.Data) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	secret, err := m.Client.Get(ctx, m.MatcherName, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		meta, err := m.newMeta(ctx, m.MatcherName)
		if err == nil {
			_, err = m.Client.Create(ctx, &corev1.Secret{ObjectMeta: meta, Data: data}, metav1.CreateOptions{})
		}
		return err
	case err != nil || reflect.DeepEqual(secret.Data, data):
		return err
	case secret.Labels[names.PartOfLabel] != names.PartOf:
		return errForeignSecret
	}

	patch, err := json.Marshal([]map[string]any{{"op": "add", "path": "/data", "value": data}})
	if err == nil {
		_, err = m.Client.Patch(ctx, m.MatcherName, types.JSONPatchType, patch, metav1.PatchOptions{})
	}
	return err
}
