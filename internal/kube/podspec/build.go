package podspec

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Fields returns the path through some fields.
func Fields(names ...string) (path Path) {
	for _, name := range names {
		path = append(path, step{field: name, index: -1})
	}
	return path
}

// Join returns the path, and then another.
func (p Path) Join(rest Path) Path { return slices.Concat(p, rest) }

// Items returns the path to each item of the list that p leads to.
func (p Path) Items() Path { return p.Join(Path{{index: -1}}) }

// Split returns all but the last step, and that step's field, which is empty for a step into a list.
func (p Path) Split() (parent Path, field string) {
	if len(p) == 0 {
		return nil, ""
	}
	return slices.Clip(p[:len(p)-1]), p[len(p)-1].field
}

var plainField = regexp.MustCompile(`^[\w-]+$`)

// String is the reverse of Parse.
func (p Path) String() string {
	var out strings.Builder
	for _, s := range p {
		switch {
		case plainField.MatchString(s.field):
			out.WriteString("." + s.field)
		case strings.Contains(s.field, "'"):
			out.WriteString(`["` + s.field + `"]`)
		case s.field != "":
			out.WriteString("['" + s.field + "']")
		case s.name != "":
			out.WriteString(`[?(@.name=="` + s.name + `")]`)
		case s.index < 0:
			out.WriteString("[*]")
		default:
			fmt.Fprintf(&out, "[%d]", s.index)
		}
	}
	return out.String()
}
