// Package lenient decodes the add-ons' objects even if they were stored with a different schema.
package lenient

import (
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/json"
)

// maxReportedFields limits how many unknown fields a problem lists.
const maxReportedFields = 20

// Spec decodes as much of data as it can, and describes the fields that it could not decode.
//
// It returns no error, because a single object written for another operator would then make every List call fail.
// The CRDs preserve unknown fields, so those are reported here whichever client applied them.
func Spec(data []byte, spec any) (problem string) {
	strictErrs, err := json.UnmarshalStrict(data, spec, json.DisallowUnknownFields)
	if err != nil {
		return fmt.Sprintf("The spec cannot be read: %v. Apply it again with the schema of this version.", err)
	}

	var unknown []string
	for _, err := range strictErrs {
		if field, ok := errors.AsType[json.FieldError](err); ok {
			unknown = append(unknown, "spec."+field.FieldPath())
		}
	}
	if len(unknown) == 0 {
		return ""
	}

	unknown = unknown[:min(len(unknown), maxReportedFields)]
	return fmt.Sprintf("Not supported: %s. Check the spelling, or remove it.", strings.Join(unknown, ", "))
}

// Status decodes as much of data as it can. It ignores the fields that another operator wrote with a different
// schema, because the next status update replaces them.
func Status(data []byte, status any) {
	_ = json.UnmarshalCaseSensitivePreserveInts(data, status)
}
