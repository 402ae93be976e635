package crd

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
)

var (
	// externalRef matches a reference to another document, anywhere in a schema.
	externalRef = regexp.MustCompile(`"\$(ref|dynamicRef|recursiveRef)"\s*:\s*("[^#"][^"]*")`)
	// pointerEscapes undoes the escaping of a JSON Pointer token.
	pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")
)

// checkRefsAreLocal rejects a chart if its schema, or a dependency's schema, refers to another document.
// Helm would read that URL or file when it validates values.
func checkRefsAreLocal(c *chart.Chart) error {
	if match := externalRef.FindSubmatch(c.Schema); match != nil {
		return externalRefError(string(match[2]))
	}

	var errs []error
	for _, dependency := range c.Dependencies() {
		errs = append(errs, checkRefsAreLocal(dependency))
	}
	return errors.Join(errs...)
}

func externalRefError(ref string) error {
	return fmt.Errorf("the $ref %.200s is not a pointer into the same file: inline the schema that it refers to", ref)
}

// resolveRef returns the schema that a JSON Pointer reference selects in the document.
func resolveRef(document json.RawMessage, ref string) (*jsonSchema, error) {
	pointer, err := url.PathUnescape(ref)
	isLocal := pointer == "#" || strings.HasPrefix(pointer, "#/")
	if err != nil || !isLocal {
		return nil, externalRefError(ref)
	}

	node := document
	for _, token := range strings.Split(pointer, "/")[1:] {
		node = child(node, token)
		if node == nil {
			return nil, fmt.Errorf("the target of the $ref %.200q does not exist", ref)
		}
	}

	var target jsonSchema
	if err := json.Unmarshal(node, &target); err != nil {
		return nil, err
	}
	return &target, nil
}

// child returns the object member or array element that a JSON Pointer token selects, or nil if there is none.
func child(node json.RawMessage, token string) json.RawMessage {
	var object map[string]json.RawMessage
	if err := json.Unmarshal(node, &object); err == nil {
		return object[pointerEscapes.Replace(token)]
	}

	var array []json.RawMessage
	if err := json.Unmarshal(node, &array); err != nil {
		return nil
	}
	index, err := strconv.Atoi(token)
	if err != nil || index < 0 || index >= len(array) {
		return nil
	}
	return array[index]
}
