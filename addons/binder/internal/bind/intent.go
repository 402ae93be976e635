package bind

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/author"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/inject"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/kinds"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/service"
)

// intent is what either kind of binding asks for.
type intent struct {
	services []reference
	// workloads is nil if there are none. It has a name, or else selector applies.
	workloads *reference
	selector  labels.Selector
	secret    string
	// chosenName is set if the author can give the Secret any name.
	chosenName bool
	// compose makes the Secret's values from the services' offers.
	compose func([]service.Offer) (service.Values, error)
	// project says where the Secret goes in a resource, and adds any remark for the status.
	project func(context.Context, meta.Resource) (projection inject.Projection, remark string, err error)
}

type reference struct {
	kind kinds.Name
	name string
}

// outcome is how a pass went.
type outcome struct {
	// collected and injected are the errors of the two steps. The second is not tried after the first has failed.
	collected, injected error
	// secret is set once the Secret is current, and resource once its workloads are.
	secret   string
	resource *meta.Resource
	bound    []string
	remark   string
}

// flavor is what differs between the kinds.
type flavor[B author.Binding] struct {
	kind   string
	empty  func() B
	intend func(*Binder, B) (intent, error)
	// report fills in what only this kind's status has.
	report func(B, outcome)
}
