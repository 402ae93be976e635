package bind

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/service"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
)

var notInName = regexp.MustCompile(`[^A-Z0-9_]`)

// variables names each value by the request's prefix, its service's and its key.
func variables(spec v1alpha1.ServiceBindingRequestSpec, offers []service.Offer) (service.Values, error) {
	values, scope := service.Values{}, map[string]any{}
	for i, offer := range offers {
		prefix := ptr.Deref(spec.BackingServiceSelectors[i].EnvVarPrefix, offer.Object.GetKind())
		for _, key := range slices.Sorted(maps.Keys(offer.Values)) {
			parts := slices.DeleteFunc([]string{spec.EnvVarPrefix, prefix, key}, func(part string) bool { return part == "" })
			name := notInName.ReplaceAllString(strings.ToUpper(strings.Join(parts, "_")), "_")
			if other, taken := values[name]; taken && other != offer.Values[key] {
				return nil, reasons.Conflict.Errorf("Two values would be %s. Give the %s %s an envVarPrefix of its own.", name, offer.Object.GetKind(), offer.Object.GetName())
			} else if strings.Contains(offer.Values[key], "\x00") { // no container could start with it
				return nil, reasons.Conflict.Errorf("%s is binary, and cannot be a variable. Use a ServiceBinding, which gives files.", name)
			}
			values[name], scope[name] = offer.Values[key], offer.Values[key]
		}
		scope[offer.Object.GetName()] = offer.Object.Object
	}
	scope["spec"], scope["status"] = offers[0].Object.Object["spec"], offers[0].Object.Object["status"]
	for _, custom := range spec.CustomEnvVar {
		value, err := expand(custom.Value, scope)
		if err != nil {
			return nil, reasons.InvalidSpec.Errorf("spec.customEnvVar %s: %v.", custom.Name, err)
		}
		values[custom.Name] = value
	}
	return values, nil
}

// expand runs a template that has no loop and no call but index and urlquery, so that it cannot run for long.
func expand(text string, scope map[string]any) (string, error) {
	parsed, err := template.New("value").Funcs(template.FuncMap{"urlquery": escape}).Option("missingkey=error").Parse(text)
	if err != nil {
		return "", err
	} else if !harmless(parsed.Root) {
		return "", errors.New("use only fields, index and urlquery")
	}
	var out bounded
	if err := parsed.Execute(&out, scope); err != nil {
		return "", err
	} else if strings.Contains(out.String(), "<no value>") {
		return "", errors.New("it looks up a value that is not there")
	}
	return out.String(), nil
}

// escape spells a space as %20, which unlike + is right in every part of a URL.
func escape(parts ...any) string {
	return strings.ReplaceAll(template.URLQueryEscaper(parts...), "+", "%20")
}

func harmless(node parse.Node) bool {
	switch node := node.(type) {
	case *parse.ListNode:
		return !slices.ContainsFunc(node.Nodes, func(inner parse.Node) bool { return !harmless(inner) })
	case *parse.ActionNode:
		return len(node.Pipe.Decl) == 0 && len(node.Pipe.Cmds) <= 2 && !slices.ContainsFunc(node.Pipe.Cmds, func(command *parse.CommandNode) bool {
			return len(command.Args) > 8 || !harmless(&parse.ListNode{Nodes: command.Args})
		})
	case *parse.IdentifierNode:
		return node.Ident == "index" || node.Ident == "urlquery"
	case *parse.TextNode, *parse.FieldNode, *parse.DotNode, *parse.StringNode, *parse.NumberNode:
		return true
	}
	return false
}

type bounded struct{ strings.Builder }

func (b *bounded) Write(data []byte) (int, error) {
	if b.Len()+len(data) > corev1.MaxSecretSize {
		return 0, errors.New("it is larger than a Secret may be")
	}
	return b.Builder.Write(data)
}
