package natscreds

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

const (
	passesPerLifetime = 5
	requestTimeout    = 10 * time.Second
)

// CollectConsumers deletes the consumers that belong to no binding, until ctx is done. It runs periodically instead
// of in a finalizer, because a client can create its consumer again until its connection expires, and because an
// outage of NATS must not block the deletion of a binding.
func (p *Provider) CollectConsumers(ctx context.Context) error {
	return p.runConnected(ctx, p.collectConsumers)
}

func (p *Provider) collectConsumers(ctx context.Context, conn *nats.Conn) error {
	api := consumerAPI{conn: conn, stream: messages.EventStream(p.Prefix)}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := p.deleteOrphans(ctx, api); err != nil && ctx.Err() == nil {
			p.Log.Error(err, "Failed to delete the NATS consumers of former bindings")
		}
	}, p.ConnectionLifetime/passesPerLifetime)
	return nil
}

func (p *Provider) deleteOrphans(ctx context.Context, api consumerAPI) error {
	// The consumers are listed first, so that one of a new binding is never compared with an older list of bindings.
	consumers, err := api.list(ctx)
	if err != nil {
		return err
	}
	subscribers, err := p.Subscribers(ctx, "")
	if err != nil {
		return err
	}

	var errs []error
	for _, name := range orphans(consumers, subscribers) {
		errs = append(errs, api.delete(ctx, name))
	}
	return errors.Join(errs...)
}

// orphans returns the consumers that are named like a binding's, but belong to none of the subscribers.
func orphans(consumers []string, subscribers []Subscriber) []string {
	inUse := sets.New[string]()
	for _, s := range subscribers {
		inUse.Insert(s.consumer())
	}
	return slices.DeleteFunc(slices.Clone(consumers), func(name string) bool {
		return inUse.Has(name) || !consumerPattern.MatchString(name)
	})
}

// consumerAPI calls the JetStream API for the consumers of one stream. The add-ons do not link the jetstream package.
type consumerAPI struct {
	conn   *nats.Conn
	stream string
}

type listRequest struct {
	Offset int `json:"offset"`
}

type apiResponse struct {
	Error     *nats.APIError `json:"error"`
	Total     int            `json:"total"`
	Consumers []string       `json:"consumers"`
}

func (a consumerAPI) list(ctx context.Context) ([]string, error) {
	var names []string
	for {
		body, err := json.Marshal(listRequest{Offset: len(names)})
		if err != nil {
			return nil, err
		}
		page, err := a.request(ctx, "$JS.API.CONSUMER.NAMES."+a.stream, body)
		names = append(names, page.Consumers...)
		if err != nil || len(page.Consumers) == 0 || len(names) >= page.Total {
			return names, err
		}
	}
}

func (a consumerAPI) delete(ctx context.Context, name string) error {
	_, err := a.request(ctx, "$JS.API.CONSUMER.DELETE."+a.stream+"."+name, nil)
	return err
}

// request returns an empty response if the stream or the consumer does not exist.
func (a consumerAPI) request(ctx context.Context, subject string, body []byte) (apiResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := a.conn.RequestWithContext(ctx, subject, body)
	if err != nil {
		return apiResponse{}, err
	}

	var response apiResponse
	if err := json.Unmarshal(reply.Data, &response); err != nil {
		return apiResponse{}, err
	}
	if response.Error != nil && response.Error.Code != http.StatusNotFound {
		return apiResponse{}, response.Error
	}
	return response, nil
}
