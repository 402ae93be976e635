// Package podpath finds the containers of any kind of workload, from a path to them.
package podpath

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Path leads into an object. It is the part of JSONPath that names places and computes nothing.
type Path []step

type step struct {
	// field is empty for a step into a list, where a negative index means every item.
	field string
	index int
}

var token = regexp.MustCompile(`^(?:\.([\w-]+)|\['([^']+)'\]|\["([^"]+)"\]|\[(\*|\d{1,6})\])`)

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
		next := step{field: match[1] + match[2] + match[3]}
		if next.index, err = strconv.Atoi(match[4]); err != nil {
			next.index = -1
		}
		path, rest = append(path, next), rest[len(match[0]):]
	}
	return path, nil
}

// Place is a value, and the objects around it, outermost first. They are the object's own maps.
type Place struct {
	Value   any
	Parents []map[string]any
}

// Find returns each place that the path leads to. A step that the object lacks leads to none.
func (p Path) Find(object map[string]any) []Place {
	places := []Place{{Value: object}}
	for _, step := range p {
		var next []Place
		for _, place := range places {
			next = append(next, step.take(place)...)
		}
		places = next
	}
	return places
}

func (s step) take(from Place) (places []Place) {
	switch value := from.Value.(type) {
	case map[string]any:
		if child := value[s.field]; s.field != "" && child != nil {
			places = append(places, Place{child, append(from.Parents[:len(from.Parents):len(from.Parents)], value)})
		}
	case []any:
		for i, item := range value {
			if s.field == "" && (s.index < 0 || s.index == i) {
				places = append(places, Place{item, from.Parents})
			}
		}
	}
	return places
}
