// Package lenient decodes the add-ons' objects, whatever shape they were stored in.
package lenient

import (
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/json"
)

// Spec reads as much as it can, and says what it could not. It never fails, because one
// object in another operator's shape would then stop the listing of all. The CRDs keep unknown
// fields so that they are named here, whichever client applied them.
func Spec(data []byte, spec any) (problem string) {
	unknown, err := json.UnmarshalStrict(data, spec, json.DisallowUnknownFields)
	if err != nil {
		return fmt.Sprintf("The spec cannot be read: %v. Apply it in this version's shape.", err)
	}
	var paths []string
	for _, err := range unknown {
		if field := json.FieldError(nil); errors.As(err, &field) {
			paths = append(paths, "spec."+field.FieldPath())
		}
	}
	if len(paths) == 0 {
		return ""
	}
	return fmt.Sprintf("Not supported: %s. Check the spelling, or remove it.", strings.Join(paths[:min(len(paths), 20)], ", "))
}

// Status passes over what another operator wrote in another shape, which is then replaced.
func Status(data []byte, status any) {
	_ = json.UnmarshalCaseSensitivePreserveInts(data, status)
}
