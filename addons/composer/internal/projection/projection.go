// Package projection computes the status fields that a definition's statusDataTemplate adds to an instance.
package projection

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

const (
	// maxTotalSize limits all fields together, which keeps an instance well below etcd's size limit.
	maxTotalSize = 256 << 10
	maxPathDepth = 8
)

var (
	pathSegment = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	// readsAPI matches an expression that reads the source .api, but not a nested field such as .spec.api.
	readsAPI = regexp.MustCompile(`(^|[^\w\])"?])\.api\b`)
)

// Sources is the input of every expression.
type Sources struct {
	Self    map[string]any   `json:"self"`
	Spec    any              `json:"spec"`
	Status  any              `json:"status"`
	Helm    Helm             `json:"helm"`
	Managed []map[string]any `json:"managed"`
	// API is nil if the definition has no apiRef, or if the call failed.
	API json.RawMessage `json:"api,omitempty"`
}

// Helm describes the instance's release.
type Helm struct {
	URL      string `json:"url"`
	Version  string `json:"version"`
	Status   string `json:"status"`
	Revision int    `json:"revision"`
	Name     string `json:"name"`
}

// ParsePath splits a forPath into field names under status. It rejects the fields that the composer writes itself.
func ParsePath(forPath string) ([]string, error) {
	forPath = strings.TrimPrefix(strings.TrimSpace(forPath), ".")
	path := strings.Split(strings.TrimPrefix(forPath, "status."), ".")

	isInvalid := func(segment string) bool { return !pathSegment.MatchString(segment) }
	if len(path) > maxPathDepth || slices.ContainsFunc(path, isInvalid) {
		return nil, fmt.Errorf("forPath must be at most %d field names separated by dots", maxPathDepth)
	}
	if slices.Contains(v1alpha1.InstanceStatusFields, path[0]) {
		return nil, fmt.Errorf("status.%s is reserved for the composer", path[0])
	}
	return path, nil
}

// Evaluate computes the fields. The result is usable even if there is an error, which names every field that failed.
// A field keeps its value from previous if it fails, or if it reads .api and that source is unavailable.
func Evaluate(
	runner *jq.Runner, fields []v1alpha1.StatusField, sources Sources, previous map[string]any,
) (map[string]any, error) {
	input, err := json.Marshal(sources)
	if err != nil {
		return previous, err
	}
	e := evaluation{
		runner:    runner,
		input:     input,
		hasAPI:    sources.API != nil,
		previous:  previous,
		result:    map[string]any{},
		bytesLeft: maxTotalSize,
	}

	var errs []error
	for _, field := range fields {
		if err := e.setField(field); err != nil {
			errs = append(errs, fmt.Errorf("%.100s: %w", field.ForPath, err))
		}
	}
	return e.result, errors.Join(errs...)
}

// evaluation holds the state of one call to Evaluate.
type evaluation struct {
	runner    *jq.Runner
	input     json.RawMessage
	hasAPI    bool
	previous  map[string]any
	result    map[string]any
	bytesLeft int
}

func (e *evaluation) setField(field v1alpha1.StatusField) error {
	path, err := ParsePath(field.ForPath)
	if err != nil {
		return err
	}
	previousValue, _, _ := unstructured.NestedFieldNoCopy(e.previous, path...)
	if !e.hasAPI && readsAPI.MatchString(field.Expression) {
		return e.store(path, previousValue)
	}

	value, computeErr := e.compute(field)
	if computeErr != nil {
		value = previousValue
	}
	if err := e.store(path, value); err != nil {
		return err
	}
	return computeErr
}

// store writes a value to the result. A nil value is left out, which removes the field from the status.
func (e *evaluation) store(path []string, value any) error {
	if value == nil {
		return nil
	}
	if err := unstructured.SetNestedField(e.result, value, path...); err != nil {
		return errors.New("an earlier field set a parent of this path to a value that is not an object")
	}
	return nil
}

// compute evaluates a field's expression, and checks the type and size of the result.
func (e *evaluation) compute(field v1alpha1.StatusField) (any, error) {
	encoded, err := e.run(field.Expression)
	if err != nil {
		return nil, err
	}
	var value any
	if err := utiljson.Unmarshal(encoded, &value); err != nil {
		return nil, err
	}

	if !hasType(value, field.Type) {
		return nil, fmt.Errorf("the result has the type %s, not %s", typeOf(value), field.Type)
	}
	if len(encoded) > e.bytesLeft {
		return nil, fmt.Errorf("the fields together exceed %d bytes", maxTotalSize)
	}
	e.bytesLeft -= len(encoded)
	return value, nil
}

// run returns the result of a "${ program }" expression. Any other expression is a string literal.
func (e *evaluation) run(expression string) (json.RawMessage, error) {
	text := strings.TrimSpace(expression)
	if strings.HasPrefix(text, "${") && strings.HasSuffix(text, "}") {
		program := strings.TrimSuffix(strings.TrimPrefix(text, "${"), "}")
		return e.runner.Run(program, e.input)
	}
	if strings.Contains(text, "${") {
		return nil, errors.New(
			`text and ${ } cannot be mixed: put the text in a jq string, as in ${ "\(.helm.name) is up" }`)
	}
	return json.Marshal(expression)
}

// hasType reports whether a value fits a field's declared type. Null fits every type, and an integer is a number.
func hasType(value any, declared string) bool {
	if value == nil || declared == "" {
		return true
	}
	actual := typeOf(value)
	return actual == declared || (actual == "integer" && declared == "number")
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
	default:
		return "object"
	}
}
