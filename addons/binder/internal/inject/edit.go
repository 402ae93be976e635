package inject

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// edit adds Item to the list at a path, or else sets a text there.
type edit struct {
	At   string         `json:"at"`
	Item map[string]any `json:"item,omitempty"`
	// Key is the field of Item that no other item may share.
	Key   string `json:"key,omitempty"`
	Value string `json:"value,omitempty"`
	// Old is the text that Value replaced.
	Old *string `json:"old,omitempty"`
}

func (e edit) String() string {
	if e.Key != "" {
		return fmt.Sprintf("%v in %s", e.Item[e.Key], e.At)
	}
	return e.At
}

func (e edit) same(other edit) bool {
	return e.At == other.At && e.Value == other.Value && reflect.DeepEqual(e.Item, other.Item)
}

func (e edit) clashes(other edit) bool {
	return e.At == other.At && e.Item == nil && other.Item == nil && e.Value != other.Value
}

func (e edit) bears(mark string) bool { return e.Item["name"] == mark || strings.Contains(e.At, mark) }

// locate returns the object that holds the end of a path, which is nil if there is none.
func locate(object map[string]any, text string) (parent map[string]any, field string) {
	path, _ := podspec.Parse(text) // a ledger that has been tampered with leads nowhere
	outer, field := path.Split()
	if places := outer.Find(object); len(places) == 1 && field != "" {
		parent, _ = places[0].Value.(map[string]any)
	}
	return parent, field
}

// includes allows for the defaults that the API server adds.
func includes(whole, part any) bool {
	fields, isObject := part.(map[string]any)
	if !isObject {
		return reflect.DeepEqual(whole, part)
	}
	all, ok := whole.(map[string]any)
	for name, field := range fields {
		ok = ok && includes(all[name], field)
	}
	return ok
}

func (e edit) index(list []any) int {
	return slices.IndexFunc(list, func(item any) bool { return includes(item, e.Item) })
}

func (e edit) made(object map[string]any) bool {
	parent, field := locate(object, e.At)
	if list, _ := parent[field].([]any); e.Item != nil {
		return e.index(list) >= 0
	}
	return parent[field] == e.Value
}

// apply returns the paths of the objects and the list that it had to create.
func (e *edit) apply(object map[string]any) (created []string, err error) {
	path, err := podspec.Parse(e.At)
	if err != nil {
		return nil, err
	}
	outer, field := path.Split()
	parent := ensure(object, outer, &created)
	list, isList := parent[field].([]any)
	text, isText := parent[field].(string)
	switch {
	case parent == nil || field == "" || parent[field] != nil && (e.Item != nil && !isList || e.Item == nil && !isText):
		return nil, reasons.PathNotFound.Errorf("%s is not of the type that a binding puts there", e.At)
	case e.Item == nil:
		if parent[field] = e.Value; isText {
			e.Old = &text
		}
	case e.Key != "" && slices.ContainsFunc(list, func(item any) bool { return includes(item, map[string]any{e.Key: e.Item[e.Key]}) }):
		return nil, reasons.Conflict.Errorf("it already has %s", e)
	default:
		if parent[field] = append(list, runtime.DeepCopyJSON(e.Item)); !isList {
			created = append(created, e.At)
		}
	}
	return created, nil
}

// ensure returns the object at a path, and makes those that are missing. It is nil if something else is there.
func ensure(object map[string]any, path podspec.Path, created *[]string) (found map[string]any) {
	if places := path.Find(object); len(places) == 1 {
		found, _ = places[0].Value.(map[string]any)
	} else if outer, field := path.Split(); field != "" {
		if parent := ensure(object, outer, created); parent != nil {
			found = map[string]any{}
			parent[field], *created = found, append(*created, path.String())
		}
	}
	return found
}

func (e edit) undo(object map[string]any) {
	parent, field := locate(object, e.At)
	list, _ := parent[field].([]any)
	switch {
	case !e.made(object):
	case e.Item != nil:
		parent[field] = slices.Delete(list, e.index(list), e.index(list)+1)
	case e.Old != nil:
		parent[field] = *e.Old
	default:
		delete(parent, field)
	}
}
