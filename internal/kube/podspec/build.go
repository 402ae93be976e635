package podspec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Fields returns the path through the given nested fields.
func Fields(names ...string) Path {
	var path Path
	for _, name := range names {
		path = append(path, step{field: name, index: anyIndex})
	}
	return path
}

// Join returns a new path that follows p and then rest.
func (p Path) Join(rest Path) Path { return slices.Concat(p, rest) }

// Items returns the path to every item of the list at p.
func (p Path) Items() Path { return p.Join(Path{{index: anyIndex}}) }

// Split returns the path without its last step, and the field of that step. The field is empty if the step selects
// list items.
func (p Path) Split() (parent Path, field string) {
	if len(p) == 0 {
		return nil, ""
	}
	last := len(p) - 1
	return slices.Clip(p[:last]), p[last].field
}

var plainFieldPattern = regexp.MustCompile(`^[\w-]+$`)

// String returns the path in the syntax that Parse reads.
func (p Path) String() string {
	var out strings.Builder
	for _, s := range p {
		switch {
		case plainFieldPattern.MatchString(s.field):
			out.WriteString("." + s.field)
		case strings.Contains(s.field, "'"):
			out.WriteString(`["` + s.field + `"]`)
		case s.field != "":
			out.WriteString("['" + s.field + "']")
		case s.name != "":
			out.WriteString(`[?(@.name=="` + s.name + `")]`)
		case s.index == anyIndex:
			out.WriteString("[*]")
		default:
			fmt.Fprintf(&out, "[%d]", s.index)
		}
	}
	return out.String()
}
