package informers

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// maxOwnerBytes limits an owner, because an annotation can be far longer than an ImageScan has room for.
const maxOwnerBytes = 128

// OwnerKeys lists the labels and annotations that say who is responsible for an object, in order of precedence.
type OwnerKeys []string

// DefaultOwnerKeys must equal the chart's default for ownerKeys.
var DefaultOwnerKeys = OwnerKeys{"stocktake.dev/owner", "owner", "team"}

// Validate rejects a key that no label or annotation could have.
func (keys OwnerKeys) Validate() error {
	for _, key := range keys {
		if len(validation.IsQualifiedName(strings.ToLower(key))) > 0 {
			return fmt.Errorf("%.200q is not the key of a label or an annotation, such as example.com/team", key)
		}
	}
	return nil
}

// ownerOf returns the value of the first key that the object has. A label comes before an annotation with that key.
func (keys OwnerKeys) ownerOf(object metav1.Object) string {
	sources := [...]map[string]string{object.GetLabels(), object.GetAnnotations()}
	for _, key := range keys {
		for _, source := range sources {
			if value := strings.TrimSpace(source[key]); value != "" {
				return intern(redact.Text(value, maxOwnerBytes))
			}
		}
	}
	return ""
}
