package permit

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// validCondition names the entries of a grant that can match nothing. The others still apply.
func (w world) validCondition(grant *stocktake.ScanGrant) metav1.Condition {
	var mistakes []string
	for i, from := range grant.Spec.From {
		_, err := metav1.LabelSelectorAsSelector(from.NamespaceSelector)
		switch {
		case err != nil:
			mistakes = append(mistakes, fmt.Sprintf("spec.from[%d].namespaceSelector matches nothing: %v.", i, err))
		case from.NamespaceSelector != nil && w.namespaces == nil:
			mistakes = append(mistakes, fmt.Sprintf("spec.from[%d].namespaceSelector matches nothing under the chart's watchNamespaces: name each namespace.", i))
		case from.NamespaceSelector == nil && len(validation.IsDNS1123Label(from.Namespace)) > 0:
			mistakes = append(mistakes, fmt.Sprintf("spec.from[%d].namespace is %.100q: give one namespace's exact name, or use namespaceSelector.", i, from.Namespace))
		}
	}
	for i, to := range grant.Spec.To {
		if _, err := imageref.ParsePattern(to.Name); err != nil && to.Kind == stocktake.GrantScannerImage && to.Name != "" {
			mistakes = append(mistakes, fmt.Sprintf("spec.to[%d].name is %.100q: %v.", i, to.Name, err))
		}
	}
	condition := metav1.Condition{Type: stocktake.ConditionValid, Status: metav1.ConditionTrue, Reason: "Valid", ObservedGeneration: grant.Generation}
	if len(mistakes) > 0 {
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, "InvalidSpec", redact.Text(strings.Join(mistakes, " "), 1000)
	}
	return condition
}
