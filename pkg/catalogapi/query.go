package catalogapi

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Query asks what runs a package. All of its parts that are set must hold.
type Query struct {
	// Package, Version and Licenses are read as kubectl sbom find reads its argument and flags.
	Package, Version string
	Licenses         []string
	// Namespace is that of the workloads.
	Namespace string
	// InScope asks only about what the scans are meant to cover.
	InScope bool
}

// ParseQuery reads a URL's query. A parameter that is repeated is a list.
func ParseQuery(values url.Values) (q Query, err error) {
	list := func(key string) []string {
		return slices.DeleteFunc(slices.Clone(values[key]), func(value string) bool { return strings.TrimSpace(value) == "" })
	}
	q = Query{
		Package: strings.TrimSpace(strings.Join(append(list("package"), list("purl")...), ", ")), Version: strings.TrimSpace(strings.Join(list("version"), " || ")),
		Licenses: list("license"), Namespace: strings.TrimSpace(strings.Join(list("namespace"), ",")),
	}
	if q.InScope, err = strconv.ParseBool(cmp.Or(values.Get("inScope"), "false")); err != nil {
		return q, fmt.Errorf("inScope is %.50q: use true or false", values.Get("inScope"))
	}
	return q, nil
}

// Encode reverses QueryOf.
func (q Query) Encode() string {
	values := url.Values{"license": q.Licenses}
	for key, value := range map[string]string{"package": q.Package, "version": q.Version, "namespace": q.Namespace} {
		if value != "" {
			values.Set(key, value)
		}
	}
	if q.InScope {
		values.Set("inScope", "true")
	}
	return values.Encode()
}
