// Package manifest reads NamespaceScans from files, and checks them as a cluster would.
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

// Object is one of a file's, as JSON.
type Object struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct{ Name, Namespace string }
	Raw             json.RawMessage `json:"-"`
}

// Read takes YAML documents or JSON values, and lists of them, in UTF-8 or UTF-16 and with any line endings.
func Read(r io.Reader) (objects []Object, err error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	// Files that were joined may each have had a byte order mark.
	for _, change := range [][2]string{{"\r\n", "\n"}, {"\r", "\n"}, {"\n\uFEFF", "\n"}} {
		data = bytes.ReplaceAll(data, []byte(change[0]), []byte(change[1]))
	}
	documents, err := split(bytes.TrimRight(data, "\x1a\x00"))
	for _, document := range documents {
		if err == nil {
			objects, err = appendObjects(objects, document)
		}
	}
	return objects, err
}

func split(data []byte) (documents []json.RawMessage, err error) {
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))); ; {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err == nil {
			documents, err = appendValues(documents, text)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", len(documents)+1, err)
		}
	}
}

var comments = regexp.MustCompile(`(?m)^[ \t]*(#.*|---.*)$`)

// appendValues reads JSON as JSON to its end, since YAML's parser would pass over all after the first value.
func appendValues(documents []json.RawMessage, text []byte) ([]json.RawMessage, error) {
	values := json.NewDecoder(bytes.NewReader(comments.ReplaceAll(text, nil)))
	for first := true; ; first = false {
		var value json.RawMessage
		err := values.Decode(&value)
		if first && (err != nil || !bytes.ContainsAny(value[:1], "{[")) {
			break
		} else if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, err
		}
		documents = append(documents, value)
	}
	convert := yaml.YAMLToJSONStrict
	if bytes.Contains(text, []byte("<<:")) { // it would take a key that overrides a merge for a repeated one
		convert = yaml.YAMLToJSON
	}
	value, err := convert(text)
	if err != nil {
		return documents, err
	}
	return append(documents, value), nil
}

func appendObjects(objects []Object, document json.RawMessage) (_ []Object, err error) {
	var list struct{ Items []json.RawMessage }
	if json.Unmarshal(document, &list.Items) != nil {
		object := Object{Raw: document}
		if !bytes.HasPrefix(document, []byte("{")) {
			return nil, fmt.Errorf("%.60s is not a Kubernetes object", document)
		}
		_ = json.Unmarshal(document, &object) // Check names a field of the wrong type
		if _ = json.Unmarshal(document, &list); list.Items == nil {
			return append(objects, object), nil
		}
	}
	for _, item := range list.Items {
		if objects, err = appendObjects(objects, item); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
