// Package podspec finds the containers of any kind of workload, from a path to them.
package podspec

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path leads into an object. It is the part of JSONPath that names places and computes nothing.
type Path []step

type step struct {
	// field is empty for a step into a list. That goes by name if it has one, and else by index, where -1 is every item.
	field, name string
	index       int
}

var token = regexp.MustCompile(`^(?:\.([\w-]+)|\['([^']+)'\]|\["([^"]+)"\]|\[(\*|\d{1,6})\]|\[\?\(@\.name=="([^"]+)"\)\])`)

// Parse reads a path such as .spec.workers[*].template.spec.containers, with or without kubectl's braces.
func Parse(text string) (path Path, err error) {
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "{") {
		rest = strings.TrimSuffix(rest[1:], "}")
	}
	if rest = strings.TrimPrefix(rest, "$"); !strings.HasPrefix(rest, ".") && !strings.HasPrefix(rest, "[") {
		rest = "." + rest
	}
	for rest != "" {
		match := token.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("the path %.200q cannot be read from %.40q: write fields, [0] and [*], as in .spec.template.spec.containers", text, rest)
		}
		next := step{field: match[1] + match[2] + match[3], name: match[5]}
		if next.index, err = strconv.Atoi(match[4]); err != nil {
			next.index = -1
		}
		path, rest = append(path, next), rest[len(match[0]):]
	}
	return path, nil
}

// Match is a value, and the objects around it, outermost first. They are the object's own maps.
type Match struct {
	Value   any
	Parents []map[string]any
	// Path leads to it alone, and still does when a list of named items is put in another order.
	Path Path
}

// Find returns each place that the path leads to. A step that the object lacks leads to none.
func (p Path) Find(object map[string]any) []Match {
	places := []Match{{Value: object}}
	for _, step := range p {
		var next []Match
		for _, place := range places {
			next = append(next, step.take(place)...)
		}
		places = next
	}
	return places
}

func (s step) take(from Match) (places []Match) {
	switch value := from.Value.(type) {
	case map[string]any:
		if child := value[s.field]; s.field != "" && child != nil {
			places = append(places, Match{child, append(slices.Clip(from.Parents), value), from.Path.Join(Path{s})})
		}
	case []any:
		for i, item := range value {
			if s.field == "" && (s.index < 0 || s.index == i) && (s.name == "" || s.name == nameOf(item)) {
				places = append(places, Match{item, from.Parents, from.Path.Join(Path{stepTo(value, i)})})
			}
		}
	}
	return places
}

func stepTo(list []any, i int) step {
	name := nameOf(list[i])
	namesake := func(item any) bool { return nameOf(item) == name }
	if name == "" || strings.Contains(name, `"`) || slices.ContainsFunc(list[:i], namesake) || slices.ContainsFunc(list[i+1:], namesake) {
		return step{index: i}
	}
	return step{name: name, index: -1}
}

func nameOf(item any) string {
	object, _ := item.(map[string]any)
	return text(object, "name")
}
