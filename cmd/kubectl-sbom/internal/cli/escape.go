package cli

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"

	nodes "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// hidden reports whether a character could move a terminal's cursor or reorder its text, though JSON or YAML allows it.
func hidden(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' && r != '\r' }

func escape(data []byte, spell func(rune) string) []byte {
	var out bytes.Buffer
	for _, r := range string(data) {
		if hidden(r) {
			out.WriteString(spell(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}

func inJSON(r rune) (text string) {
	for _, unit := range utf16.AppendRune(nil, r) {
		text += fmt.Sprintf(`\u%04x`, unit)
	}
	return text
}

func inYAML(r rune) string { return fmt.Sprintf(`\U%08x`, r) }

func printableJSON(data []byte) []byte { return escape(data, inJSON) }

func printableYAML(json []byte) ([]byte, error) {
	data, err := yaml.JSONToYAML(escape(json, inYAML))
	if err != nil || !bytes.ContainsFunc(data, hidden) {
		return data, err
	}
	var document nodes.Node
	if err := nodes.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	quoteHidden(&document)
	var out bytes.Buffer
	encoder := nodes.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = encoder.Encode(&document)
	return escape(out.Bytes(), inYAML), err
}

// quoteHidden puts each such character between double quotes, where alone YAML has escapes.
func quoteHidden(node *nodes.Node) {
	if strings.ContainsFunc(node.Value, hidden) {
		node.Style = nodes.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteHidden(child)
	}
}
