package query

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// FindJSON returns the result of Find as JSON, in pieces that must not be changed. A common package is in thousands of
// images, and encoding them would take longer than the search, so a view encodes each image only once.
func (v *View) FindJSON(ctx context.Context, request catalogapi.Query) ([][]byte, error) {
	if !request.IsZero() {
		result, err := v.findPast(ctx, request)
		return [][]byte{encode(result), []byte("\n")}, err
	}
	result, matching, err := v.find(ctx, request)
	if err != nil {
		return nil, err
	}

	// The outer field hides the result's, and is left out.
	rest, err := json.Marshal(struct {
		*catalogapi.FindResult
		Images []struct{} `json:"images,omitempty"`
	}{FindResult: result})
	if err != nil {
		return nil, err
	}

	pieces := slices.Grow([][]byte{rest[:len(rest)-len("}")], []byte(`,"images":[`)}, len(matching.images)+1)
	for i, image := range matching.images {
		piece := matching.listItem(image)
		if i == 0 {
			piece = piece[len(","):]
		}
		pieces = append(pieces, piece)
	}
	return append(pieces, []byte("]}\n")), nil
}

// listItem returns a comma, followed by the JSON of asMatch.
func (s *selection) listItem(u *usedImage) []byte {
	if s.keeps != nil {
		return slices.Concat([]byte(","), encode(s.asMatch(u)))
	}
	return u.listItem()
}

// listItem is like that of a selection of all workloads.
func (u *usedImage) listItem() []byte {
	u.encodeOnce.Do(func() { u.encoded = slices.Concat([]byte(","), encode((&selection{}).asMatch(u))) })
	return u.encoded
}
