// Package manifest reads NamespaceScans from YAML and JSON files, and validates them without a cluster. It applies
// the CRD's schema, as the API server would, and then Stocktake's own rules from internal/scan/scanspec.
package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

// Object is a Kubernetes object that was read from a file.
type Object struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct{ Name, Namespace string }
	// Raw is the whole object as JSON.
	Raw json.RawMessage `json:"-"`
}

// Read returns the objects in the stream's Documents, and flattens arrays and Lists.
func Read(r io.Reader) ([]Object, error) {
	documents, err := Documents(r)
	if err != nil {
		return nil, err
	}
	return flatten(documents)
}

// Documents returns each of a stream's YAML documents or JSON values as JSON. It accepts UTF-8 and UTF-16, with any
// line endings.
func Documents(r io.Reader) ([]json.RawMessage, error) { return readDocuments(r, yamlToJSON) }

// converter turns one YAML document into JSON.
type converter func(text []byte) ([]byte, error)

func readDocuments(r io.Reader, convert converter) ([]json.RawMessage, error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	return splitDocuments(normalize(data), convert)
}

// normalize converts line endings to \n, and removes the control characters that editors leave in files.
func normalize(data []byte) []byte {
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	// Concatenated files may each start with a byte order mark.
	data = bytes.ReplaceAll(data, []byte("\n\uFEFF"), []byte("\n"))
	return bytes.TrimRight(data, "\x1a\x00")
}

// splitDocuments returns each YAML document or JSON value as JSON.
func splitDocuments(data []byte, convert converter) ([]json.RawMessage, error) {
	var documents []json.RawMessage
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err == nil {
			documents, err = appendValues(documents, text, convert)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", len(documents)+1, err)
		}
	}
}

var commentOrSeparatorLine = regexp.MustCompile(`(?m)^[ \t]*(#.*|---.*)$`)

// appendValues appends the values between two YAML separators. Text that starts as JSON is decoded as a JSON
// stream, because the YAML parser would silently ignore everything after the first value.
func appendValues(documents []json.RawMessage, text []byte, convert converter) ([]json.RawMessage, error) {
	decoder := json.NewDecoder(bytes.NewReader(commentOrSeparatorLine.ReplaceAll(text, nil)))
	var first json.RawMessage
	err := decoder.Decode(&first)
	isJSON := err == nil && (first[0] == '{' || first[0] == '[')
	if !isJSON {
		value, err := convert(text)
		if err != nil {
			return documents, err
		}
		return append(documents, value), nil
	}

	documents = append(documents, first)
	for {
		var value json.RawMessage
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return documents, err
		}
		documents = append(documents, value)
	}
}

func yamlToJSON(text []byte) ([]byte, error) {
	if bytes.Contains(text, []byte("<<:")) {
		// Strict mode would report a key that overrides a merged key as a duplicate.
		return yaml.YAMLToJSON(text)
	}
	return yaml.YAMLToJSONStrict(text)
}

func flatten(documents []json.RawMessage) ([]Object, error) {
	var objects []Object
	for _, document := range documents {
		inner, err := objectsIn(document)
		if err != nil {
			return nil, err
		}
		objects = append(objects, inner...)
	}
	return objects, nil
}

// objectsIn returns the items of an array or a List, or else the document itself. An empty document has no objects.
func objectsIn(document json.RawMessage) ([]Object, error) {
	var array []json.RawMessage
	if json.Unmarshal(document, &array) == nil {
		return flatten(array)
	}
	if !bytes.HasPrefix(document, []byte("{")) {
		return nil, fmt.Errorf("%.60s is not a Kubernetes object", document)
	}

	// Decoding errors are ignored here, because Validate reports a field of the wrong type by name.
	var list struct{ Items []json.RawMessage }
	_ = json.Unmarshal(document, &list)
	if list.Items != nil {
		return flatten(list.Items)
	}
	object := Object{Raw: document}
	_ = json.Unmarshal(document, &object)
	return []Object{object}, nil
}
