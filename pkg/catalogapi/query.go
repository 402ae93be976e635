package catalogapi

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Query is a request to /api/v1/find. A match must satisfy every field that is set.
// Package or Licenses is required.
type Query struct {
	// Package is a name, a package URL or Maven coordinates, with or without versions, as in "lodash <4.17.21".
	// Commas separate several packages, and * in a name matches any text.
	Package string
	// Version is a version or a range, such as ">=2.0, <2.3.2 || =2.15.0".
	Version string
	// Licenses matches the packages that have any of these licences, such as "MIT" or "GPL-3*".
	Licenses []string
	// Namespace limits the search to the workloads in one namespace.
	Namespace string
	// Owner limits the search to the workloads of one owner.
	Owner string
	// InScope limits the question to what the scans are configured to cover. Namespaces and images that they leave
	// out on purpose then do not prevent the answer No.
	InScope bool
	// When asks about the past.
	When
}

// ParseQuery reads the URL parameters package (or purl), version, license, namespace, owner, inScope, at, since and
// until. A repeated package, version or license parameter lists alternatives.
func ParseQuery(values url.Values) (Query, error) {
	packages := slices.Concat(nonBlank(values["package"]), nonBlank(values["purl"]))
	query := Query{
		Package:   strings.TrimSpace(strings.Join(packages, ", ")),
		Version:   strings.TrimSpace(strings.Join(nonBlank(values["version"]), " || ")),
		Licenses:  nonBlank(values["license"]),
		Namespace: strings.TrimSpace(strings.Join(nonBlank(values["namespace"]), ",")),
		Owner:     strings.TrimSpace(strings.Join(nonBlank(values["owner"]), ",")),
	}

	for name, text := range query.parameters() {
		*text = strings.TrimSpace(values.Get(name))
		if values.Has(name) && (*text == "" || len(values[name]) > 1) {
			return query, fmt.Errorf("give %s once, with a time, or leave it out", name)
		}
	}

	inScope, err := strconv.ParseBool(cmp.Or(values.Get("inScope"), "false"))
	if err != nil {
		return query, fmt.Errorf("inScope is %.50q: use true or false", values.Get("inScope"))
	}
	query.InScope = inScope
	return query, nil
}

// IsOnlyAName reports whether the query has neither a Version nor Licenses.
func (q Query) IsOnlyAName() bool { return q.Version == "" && len(q.Licenses) == 0 }

func nonBlank(values []string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return strings.TrimSpace(value) == "" })
}

// Encode returns the query as URL parameters, in the form that ParseQuery reads.
func (q Query) Encode() string {
	values := url.Values{"license": q.Licenses}
	if q.Package != "" {
		values.Set("package", q.Package)
	}
	if q.Version != "" {
		values.Set("version", q.Version)
	}
	if q.Namespace != "" {
		values.Set("namespace", q.Namespace)
	}
	if q.Owner != "" {
		values.Set("owner", q.Owner)
	}
	if q.InScope {
		values.Set("inScope", "true")
	}
	q.addTo(values)
	return values.Encode()
}
