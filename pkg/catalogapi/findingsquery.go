package catalogapi

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

func (q *FindingsQuery) textParameters() map[string]*string {
	texts := map[string]*string{
		"advisory": &q.Advisory, "target": &q.Target, "namespace": &q.Namespace, "owner": &q.Owner, "platform": &q.Platform,
	}
	maps.Copy(texts, q.parameters())
	return texts
}

func (q *FindingsQuery) boolParameters() map[string]*bool {
	return map[string]*bool{
		"fixable": &q.Fixable, "kev": &q.KnownExploited, "excepted": &q.Excepted, "inScope": &q.InScope,
	}
}

// ParseFindingsQuery reads the URL parameters advisory, target, namespace, owner, platform, severity, fixable, kev,
// excepted, inScope, at, since and until. Only severity may be repeated, or be a list with commas. Any other parameter,
// or an empty one, is an error, because ignoring it would answer a different question.
func ParseFindingsQuery(values url.Values) (FindingsQuery, error) {
	var query FindingsQuery
	if err := checkNotEmpty(values); err != nil {
		return query, err
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if err := query.set(name, values[name]); err != nil {
			return query, err
		}
	}
	return query, nil
}

// checkNotEmpty returns an error if a parameter has no value, as when a script's variable is not set.
func checkNotEmpty(values url.Values) error {
	isEmpty := func(list string) bool { return len(nonBlank(strings.Split(list, ","))) == 0 }
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if slices.ContainsFunc(values[name], isEmpty) {
			return fmt.Errorf("the parameter %.50q is empty: give it a value, or leave it out", name)
		}
	}
	return nil
}

func (q *FindingsQuery) set(name string, values []string) (err error) {
	text, flag := q.textParameters()[name], q.boolParameters()[name]
	value := strings.TrimSpace(strings.Join(values, ","))
	switch {
	case name == "severity":
		q.Severities, err = ParseSeverities(value)
	case text == nil && flag == nil:
		err = fmt.Errorf("there is no parameter %.50q: use advisory, target, namespace, owner, platform, "+
			"severity, fixable, kev, excepted, inScope, at, since or until", name)
	case len(values) > 1:
		err = fmt.Errorf("%s is given %d times: give it once", name, len(values))
	case text != nil:
		*text = value
	default:
		if *flag, err = strconv.ParseBool(value); err != nil {
			err = fmt.Errorf("%s is %.50q: use true or false", name, value)
		}
	}
	return err
}

// Values returns the query as URL parameters, in the form that ParseFindingsQuery reads.
func (q FindingsQuery) Values() url.Values {
	values := url.Values{}
	for name, text := range q.textParameters() {
		if *text != "" {
			values.Set(name, *text)
		}
	}
	for name, flag := range q.boolParameters() {
		if *flag {
			values.Set(name, "true")
		}
	}
	for _, severity := range q.Severities {
		values.Add("severity", string(severity))
	}
	return values
}
