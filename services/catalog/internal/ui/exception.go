package ui

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// exceptionDays is how long the offered exception lasts.
const exceptionDays = 30

// exceptionOffer is the YAML of a VulnerabilityException, with the choice of its namespace.
type exceptionOffer struct {
	YAML       string
	Namespace  string
	Namespaces []string
	// Everywhere is the namespace whose exceptions cover every workload.
	Everywhere string
	Others     url.Values
}

var unsafeInObjectName = regexp.MustCompile(`[^a-z0-9]+`)

// newExceptionOffer returns nil if no finding is open. It applies the parameter except.
func newExceptionOffer(r *request, advisory string, rows []*affectedRow) (*exceptionOffer, error) {
	offer := &exceptionOffer{Everywhere: r.view.ReleaseNamespace(), Others: r.without("except")}
	for _, row := range keep(rows, (*affectedRow).isOpen) {
		if w := row.workload; w.Namespace != "" && !w.NamespaceDeleted {
			offer.Namespaces = append(offer.Namespaces, w.Namespace)
		}
	}
	if len(offer.Namespaces) == 0 {
		return nil, nil
	}
	isEverywhere := func(namespace string) bool { return namespace == offer.Everywhere }
	offer.Namespaces = append(slices.DeleteFunc(sortedSet(offer.Namespaces), isEverywhere), offer.Everywhere)
	offer.Namespace = offer.Namespaces[max(slices.Index(offer.Namespaces, r.params.Get("except")), 0)]

	const day = 24 * time.Hour
	object := stocktake.VulnerabilityException{
		TypeMeta: metav1.TypeMeta{APIVersion: stocktake.GroupVersion.String(), Kind: "VulnerabilityException"},
		ObjectMeta: metav1.ObjectMeta{
			Name:      strings.Trim(unsafeInObjectName.ReplaceAllString(strings.ToLower(advisory), "-"), "-"),
			Namespace: offer.Namespace,
		},
		Spec: stocktake.VulnerabilityExceptionSpec{
			Advisory:  advisory,
			Status:    stocktake.VEXUnderInvestigation,
			ExpiresAt: metav1.NewTime(r.view.Now().Add(exceptionDays * day).Truncate(day)),
		},
	}
	encoded, err := yaml.Marshal(&object)
	offer.YAML = string(encoded)
	return offer, err
}
