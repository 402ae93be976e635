package scanspec

import (
	"fmt"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
)

// fieldErrors collects a spec's validation errors, as one sentence each.
type fieldErrors []string

// add reports a field's invalid value. The field's path is relative to spec, and advice says how to fix it.
func (e *fieldErrors) add(field, value, advice string) {
	e.addf("spec.%s is %.120q: %s", field, value, advice)
}

func (e *fieldErrors) addf(format string, args ...any) {
	*e = append(*e, redact.Text(fmt.Sprintf(format, args...), 500))
}

// problem joins the first few errors into the message of a Ready condition.
func (e fieldErrors) problem(reason string) *condition.Problem {
	const maxShown = 5
	message := strings.Join(e[:min(len(e), maxShown)], ". ") + "."
	if len(e) > maxShown {
		message += fmt.Sprintf(" There are %d more mistakes.", len(e)-maxShown)
	}
	return &condition.Problem{Reason: reason, Message: message}
}
