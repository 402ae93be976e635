package controller

import (
	"errors"
	"strings"
	"text/template"
	"text/template/parse"

	corev1 "k8s.io/api/core/v1"
)

// These limits bound the work of one template action.
const (
	maxPipelineCommands = 2
	maxCommandArgs      = 8
)

// renderTemplate renders the value of a customEnvVar. The template may not loop, or call any function except index
// and urlquery, so it cannot run for long.
func renderTemplate(text string, data map[string]any) (string, error) {
	functions := template.FuncMap{"urlquery": urlEscape}
	parsed, err := template.New("value").Funcs(functions).Option("missingkey=error").Parse(text)
	if err != nil {
		return "", err
	}
	if !isAllowed(parsed.Root) {
		return "", errors.New("use only fields, index and urlquery")
	}

	var out limitedBuilder
	if err := parsed.Execute(&out, data); err != nil {
		return "", err
	}
	// missingkey=error does not apply to index, which prints this text for a missing key.
	if strings.Contains(out.String(), "<no value>") {
		return "", errors.New("the template refers to a value that does not exist")
	}
	return out.String(), nil
}

// urlEscape encodes a space as %20. The built-in urlquery uses +, which means a space only in a URL's query.
func urlEscape(args ...any) string {
	return strings.ReplaceAll(template.URLQueryEscaper(args...), "+", "%20")
}

func isAllowed(node parse.Node) bool {
	switch node := node.(type) {
	case *parse.ListNode:
		return allAllowed(node.Nodes)
	case *parse.ActionNode:
		return isAllowedPipeline(node.Pipe)
	case *parse.IdentifierNode:
		return node.Ident == "index" || node.Ident == "urlquery"
	case *parse.TextNode, *parse.FieldNode, *parse.DotNode, *parse.StringNode, *parse.NumberNode:
		return true
	default:
		return false
	}
}

func isAllowedPipeline(pipeline *parse.PipeNode) bool {
	if len(pipeline.Decl) > 0 || len(pipeline.Cmds) > maxPipelineCommands {
		return false
	}
	for _, command := range pipeline.Cmds {
		if len(command.Args) > maxCommandArgs || !allAllowed(command.Args) {
			return false
		}
	}
	return true
}

func allAllowed(nodes []parse.Node) bool {
	for _, node := range nodes {
		if !isAllowed(node) {
			return false
		}
	}
	return true
}

// limitedBuilder rejects output that could not fit in a Secret.
type limitedBuilder struct{ strings.Builder }

func (b *limitedBuilder) Write(data []byte) (int, error) {
	if b.Len()+len(data) > corev1.MaxSecretSize {
		return 0, errors.New("the result exceeds the maximum size of a Secret")
	}
	return b.Builder.Write(data)
}
