// Package project computes the fields that a definition adds to its instances' status.
package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/jq"
)

// maxTotal keeps an instance well within etcd's limit.
const maxTotal = 256 << 10

// Sources are what an expression reads.
type Sources struct {
	Self    map[string]any   `json:"self"`
	Spec    any              `json:"spec"`
	Status  any              `json:"status"`
	Helm    Helm             `json:"helm"`
	Managed []map[string]any `json:"managed"`
	// API is absent when there is no apiRef, or it failed.
	API json.RawMessage `json:"api,omitempty"`
}

// Helm is the release.
type Helm struct {
	URL      string `json:"url"`
	Version  string `json:"version"`
	Status   string `json:"status"`
	Revision int    `json:"revision"`
	Name     string `json:"name"`
}

var (
	segment = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	// usesAPI does not match a field of that name, as in .spec.api.
	usesAPI = regexp.MustCompile(`(^|[^\w\])"?])\.api\b`)
)

// Path splits a forPath.
func Path(forPath string) ([]string, error) {
	path := strings.Split(strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(forPath), "."), "status."), ".")
	if len(path) > 8 || slices.ContainsFunc(path, func(name string) bool { return !segment.MatchString(name) }) {
		return nil, errors.New("its forPath is not up to eight names with dots between them")
	} else if slices.Contains(v1alpha1.InstanceStatusFields, path[0]) {
		return nil, fmt.Errorf("status.%s is the composer's own", path[0])
	}
	return path, nil
}

// Fields returns each field's value, and what went wrong with any. One that fails or is skipped keeps what it has in before.
func Fields(runner *jq.Runner, fields []v1alpha1.StatusField, sources Sources, before map[string]any) (map[string]any, error) {
	input, problems := json.Marshal(sources)
	if problems != nil {
		return before, problems
	}
	result, room := map[string]any{}, maxTotal
	for _, field := range fields {
		path, err := Path(field.ForPath)
		if err == nil {
			value, _, _ := unstructured.NestedFieldNoCopy(before, path...)
			if sources.API != nil || !usesAPI.MatchString(field.Expression) {
				value, err = evaluate(runner, field, input, value, &room)
			}
			if value != nil && unstructured.SetNestedField(result, value, path...) != nil {
				err = errors.New("an earlier field's value is in the way")
			}
		}
		if err != nil {
			problems = errors.Join(problems, fmt.Errorf("%.100s: %w", field.ForPath, err))
		}
	}
	return result, problems
}

// evaluate returns old with any error.
func evaluate(runner *jq.Runner, field v1alpha1.StatusField, input json.RawMessage, old any, room *int) (value any, err error) {
	text := strings.TrimSpace(field.Expression)
	encoded, _ := json.Marshal(field.Expression) // a string always encodes
	if program, ok := strings.CutPrefix(text, "${"); ok && strings.HasSuffix(program, "}") {
		encoded, err = runner.Run(strings.TrimSuffix(program, "}"), input)
	} else if strings.Contains(text, "${") {
		err = errors.New(`write all of it as ${ jq }, with any text in a string such as "\(.helm.name) is up"`)
	}
	if err == nil {
		err = utiljson.Unmarshal(encoded, &value)
	}
	switch kind := typeOf(value); {
	case err != nil:
		return old, err
	case value != nil && field.Type != "" && kind != field.Type && (kind != "integer" || field.Type != "number"):
		return old, fmt.Errorf("its result has the type %s, not %s", kind, field.Type)
	case len(encoded) > *room:
		return old, fmt.Errorf("the fields together are over %d bytes", maxTotal)
	}
	*room -= len(encoded)
	return value, nil
}

func typeOf(value any) string {
	switch value.(type) {
	case string:
		return "string"
	case int64:
		return "integer"
	case float64:
		return "number"
	case bool:
		return "boolean"
	case []any:
		return "array"
	}
	return "object"
}
