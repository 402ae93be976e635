package apiresource

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

func TestAQueryFindsTheBestMatchingResource(t *testing.T) {
	var (
		customDeployments = meta.Resource{Group: "example.com", Version: "v1", Kind: "Deployment", Resource: "deployments"}
		deployments       = meta.Resource{Group: "apps", Version: "v1", Kind: "Deployment", Resource: "deployments"}
		widgetsV2         = meta.Resource{Group: "a.example.com", Version: "v2", Kind: "Widget", Resource: "widgets"}
		widgetsV1         = meta.Resource{Group: "a.example.com", Version: "v1", Kind: "Widget", Resource: "widgets"}
		otherWidgets      = meta.Resource{Group: "b.example.com", Version: "v1", Kind: "Widget", Resource: "widgets"}
	)
	served := []meta.Resource{customDeployments, deployments, widgetsV2, widgetsV1, otherWidgets}

	tests := []struct {
		name  string
		query string
		// want is zero if the query must fail.
		want meta.Resource
	}{
		{name: "an exact group", query: "deployments.example.com/v1", want: customDeployments},
		{name: "a kind without a group prefers a built-in group", query: "Deployment", want: deployments},
		{name: "core stands for any built-in group", query: "deployments.core/v1", want: deployments},
		{name: "an abbreviated group", query: "widgets.b", want: otherWidgets},
		{name: "no version means the first that is served", query: "widget.a.example.com", want: widgetsV2},
		{name: "an explicit version", query: "widgets.a.example.com/v1", want: widgetsV1},
		{name: "a group is abbreviated only at its dots", query: "deployments.exam"},
		{name: "an ambiguous group", query: "widgets"},
		{name: "an unknown kind", query: "nothing"},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			got, err := ParseQuery(tc.query).find(served)
			if got != tc.want {
				t.Errorf("got %+v and error %v, want %+v", got, err, tc.want)
			}
			if tc.want == (meta.Resource{}) && reasons.Of(err) != reasons.UnknownKind {
				t.Errorf("got error %v, want reason UnknownKind", err)
			}
		})
	}
}
