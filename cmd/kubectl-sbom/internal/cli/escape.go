package cli

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// needsEscape reports whether a character could move a terminal's cursor or reorder its text. SBOMs are untrusted,
// and the JSON and YAML encoders leave some of these characters unescaped.
func needsEscape(r rune) bool {
	return !unicode.IsPrint(r) && r != '\n' && r != '\t' && r != '\r'
}

func escape(data []byte, escapeRune func(rune) string) []byte {
	if utf8.Valid(data) && !bytes.ContainsFunc(data, needsEscape) {
		return data
	}

	var out bytes.Buffer
	for _, r := range string(data) {
		if needsEscape(r) {
			out.WriteString(escapeRune(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}

func jsonEscape(r rune) string {
	var text string
	for _, unit := range utf16.AppendRune(nil, r) {
		text += fmt.Sprintf(`\u%04x`, unit)
	}
	return text
}

func yamlEscape(r rune) string { return fmt.Sprintf(`\U%08x`, r) }

// printableJSON returns equivalent JSON that is safe to print on a terminal.
func printableJSON(data []byte) []byte { return escape(data, jsonEscape) }

// printableYAML converts JSON to YAML that is safe to print on a terminal.
func printableYAML(jsonData []byte) ([]byte, error) {
	data, err := yaml.JSONToYAML(escape(jsonData, yamlEscape))
	if err != nil || !bytes.ContainsFunc(data, needsEscape) {
		return data, err
	}

	var document yamlv3.Node
	if err := yamlv3.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	quoteUnsafeScalars(&document)

	var out bytes.Buffer
	encoder := yamlv3.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	err = encoder.Encode(&document)
	return escape(out.Bytes(), yamlEscape), err
}

// quoteUnsafeScalars double-quotes each scalar that needs an escape, because no other YAML style has escapes.
func quoteUnsafeScalars(node *yamlv3.Node) {
	if strings.ContainsFunc(node.Value, needsEscape) {
		node.Style = yamlv3.DoubleQuotedStyle
	}
	for _, child := range node.Content {
		quoteUnsafeScalars(child)
	}
}
