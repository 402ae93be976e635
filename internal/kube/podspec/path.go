// Package podspec finds the containers in a workload of any kind, including custom resources.
//
// Compile turns the chart's workloadMappings into Kinds, each with Paths to its containers. The watcher calls
// Kind.Templates to read the images of an unstructured workload, and the binder add-on uses Paths to patch one.
package podspec

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path selects values in an unstructured object. It supports the subset of JSONPath that consists of fields, list
// indexes, [*] and [?(@.name=="NAME")].
type Path []step

// anyIndex is the index of a step that does not select list items by position.
const anyIndex = -1

// step selects a field of an object if field is set. Otherwise it selects the list items that match name and index.
type step struct {
	field string
	// name, if set, selects the items whose "name" field has this value.
	name  string
	index int
}

var stepPattern = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`\.([\w-]+)`,                   // 1: .field
	`\['([^']+)'\]`,                // 2: ['field']
	`\["([^"]+)"\]`,                // 3: ["field"]
	`\[(\*|\d{1,6})\]`,             // 4: [*] or [0]
	`\[\?\(@\.name=="([^"]+)"\)\]`, // 5: [?(@.name=="name")]
}, "|") + `)`)

// Parse reads a path such as .spec.workers[*].template.spec.containers, with or without kubectl's braces.
func Parse(text string) (Path, error) {
	var path Path
	for rest := normalizePath(text); rest != ""; {
		match := stepPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("the path %.200q cannot be read from %.40q: "+
				"write fields, [0] and [*], as in .spec.template.spec.containers", text, rest)
		}

		next := step{field: cmp.Or(match[1], match[2], match[3]), name: match[5], index: anyIndex}
		if index, err := strconv.Atoi(match[4]); err == nil {
			next.index = index
		}
		path = append(path, next)
		rest = rest[len(match[0]):]
	}
	return path, nil
}

// normalizePath removes the optional braces and $, and adds the optional leading dot.
func normalizePath(text string) string {
	text = strings.TrimSpace(text)
	if inner, ok := strings.CutPrefix(text, "{"); ok {
		text = strings.TrimSuffix(inner, "}")
	}
	text = strings.TrimPrefix(text, "$")

	if strings.HasPrefix(text, ".") || strings.HasPrefix(text, "[") {
		return text
	}
	return "." + text
}

// Match is a value that a Path selects. It shares memory with the object, so changing its maps changes the object.
type Match struct {
	Value any
	// Parents holds the objects that enclose Value, outermost first.
	Parents []map[string]any
	// Path selects only this value. It selects list items by name where it can, so it survives a reordering.
	Path Path
}

// Find returns every value that the path selects. A missing field or item results in no match.
func (p Path) Find(object map[string]any) []Match {
	matches := []Match{{Value: object}}
	for _, step := range p {
		var next []Match
		for _, match := range matches {
			next = append(next, step.apply(match)...)
		}
		matches = next
	}
	return matches
}

func (s step) apply(from Match) []Match {
	if s.field != "" {
		return s.selectField(from)
	}
	return s.selectItems(from)
}

func (s step) selectField(from Match) []Match {
	object, _ := from.Value.(map[string]any)
	value := object[s.field]
	if value == nil {
		return nil
	}
	return []Match{{
		Value:   value,
		Parents: append(slices.Clip(from.Parents), object),
		Path:    from.Path.Join(Path{s}),
	}}
}

func (s step) selectItems(from Match) []Match {
	list, _ := from.Value.([]any)
	var matches []Match
	for i, item := range list {
		indexMatches := s.index == anyIndex || s.index == i
		nameMatches := s.name == "" || s.name == itemName(item)
		if indexMatches && nameMatches {
			path := from.Path.Join(Path{stepToItem(list, i)})
			matches = append(matches, Match{Value: item, Parents: from.Parents, Path: path})
		}
	}
	return matches
}

// stepToItem selects list[i] by name if its name is unique and can be written in a path, and otherwise by index.
func stepToItem(list []any, i int) step {
	name := itemName(list[i])
	if name == "" || strings.Contains(name, `"`) {
		return step{index: i}
	}

	hasSameName := func(item any) bool { return itemName(item) == name }
	if slices.ContainsFunc(list[:i], hasSameName) || slices.ContainsFunc(list[i+1:], hasSameName) {
		return step{index: i}
	}
	return step{name: name, index: anyIndex}
}

func itemName(item any) string {
	object, _ := item.(map[string]any)
	return stringField(object, "name")
}
