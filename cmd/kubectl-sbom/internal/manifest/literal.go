package manifest

import (
	"encoding/json"
	"io"

	yamlv3 "go.yaml.in/yaml/v3"
)

// LiteralDocuments is like Documents, and makes a string of each YAML scalar but null. The version 2.10 would
// otherwise become the number 2.1.
func LiteralDocuments(r io.Reader) ([]json.RawMessage, error) {
	return readDocuments(r, func(text []byte) ([]byte, error) {
		var document yamlv3.Node
		if err := yamlv3.Unmarshal(text, &document); err != nil {
			return nil, err
		}
		quoteScalars(&document)
		quoted, err := yamlv3.Marshal(&document)
		if err != nil {
			return nil, err
		}
		return yamlToJSON(quoted)
	})
}

func quoteScalars(node *yamlv3.Node) {
	if tag := node.ShortTag(); node.Kind == yamlv3.ScalarNode && tag != "!!null" && tag != "!!merge" {
		node.Tag, node.Style = "!!str", yamlv3.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteScalars(child)
	}
}
