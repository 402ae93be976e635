package admin

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
)

// partitionCount is the number of partitions into which Garage divides the data.
const partitionCount = 256

// Parameters are the settings with which Garage computes a layout.
type Parameters struct {
	// MinZones is the least number of zones that hold copies of an object. Zero means as many as possible.
	MinZones int
}

// parametersJSON is the wire format of Parameters. ZoneRedundancy is "maximum", or an atLeastJSON.
type parametersJSON struct {
	ZoneRedundancy any `json:"zoneRedundancy"`
}

type atLeastJSON struct {
	AtLeast int `json:"atLeast"`
}

// MarshalJSON implements json.Marshaler.
func (p Parameters) MarshalJSON() ([]byte, error) {
	if p.MinZones == 0 {
		return json.Marshal(parametersJSON{ZoneRedundancy: "maximum"})
	}
	return json.Marshal(parametersJSON{ZoneRedundancy: atLeastJSON{AtLeast: p.MinZones}})
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Parameters) UnmarshalJSON(data []byte) error {
	var atLeast atLeastJSON
	err := json.Unmarshal(data, &parametersJSON{ZoneRedundancy: &atLeast})
	p.MinZones = atLeast.AtLeast
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && typeErr.Value == "string" {
		return nil
	}
	return err
}

// ReplicationFactor returns the number of copies that the layout keeps, or 0 if it has no storage nodes.
func (l Layout) ReplicationFactor() int {
	copies := 0
	for _, role := range l.Roles {
		copies += role.StoredPartitions
	}
	return copies / partitionCount
}

// SkipDeadNodes is a request to finish a layout change without the nodes that are down.
type SkipDeadNodes struct {
	Version int64 `json:"version"`
	// AllowMissingData also finishes it if the nodes that are up have no quorum in the earlier layout.
	AllowMissingData bool `json:"allowMissingData"`
}

// SkipDeadNodes sends the request. It also succeeds if the layout change has finished in the meantime.
func (c Client) SkipDeadNodes(ctx context.Context, request SkipDeadNodes) error {
	err := send(ctx, c, "ClusterLayoutSkipDeadNodes", nil, request)
	if adminErr, ok := errors.AsType[*Error](err); !ok || adminErr.Status != http.StatusBadRequest {
		return err
	}
	draining, drainingErr := c.Draining(ctx)
	if draining {
		return err
	}
	return drainingErr
}
