package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const marker = "<!-- The rest of this page is generated from the Go types by `make generate`. -->\n"

// writeTables replaces what follows the marker in each kind's page.
func writeTables(out string) error {
	// These fail only for a malformed pattern.
	core, _ := filepath.Glob(filepath.Join(out, "deploy/helm/stocktake/files/crds/*.yaml"))
	addons, _ := filepath.Glob(filepath.Join(out, "deploy/helm/stocktake/files/addons/*/*.yaml"))
	for _, file := range append(core, addons...) {
		var crd apiextensions.CustomResourceDefinition
		data, err := os.ReadFile(file)
		if err == nil {
			err = yaml.Unmarshal(data, &crd)
		}
		if err != nil {
			return err
		}
		name := filepath.Join("docs", crd.Spec.Names.Singular+".md")
		page, err := os.ReadFile(name)
		prose, _, found := strings.Cut(string(page), marker)
		if err != nil || !found {
			return fmt.Errorf("write %s, and end it with the line %s", name, marker)
		}
		text := prose + marker
		for _, half := range []string{"spec", "status"} {
			if fields, has := crd.Spec.Versions[len(crd.Spec.Versions)-1].Schema.OpenAPIV3Schema.Properties[half]; has {
				text += fmt.Sprintf("\n## Fields of `%s`\n\n| Field | Type | Meaning |\n|---|---|---|\n", half) + rows("", fields)
			}
		}
		if err := write(filepath.Join(out, name), []byte(text)); err != nil {
			return err
		}
	}
	return nil
}

func rows(prefix string, object apiextensions.JSONSchemaProps) (text string) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]
		path, inner, kind := prefix+name, field, typeOf(field)
		if field.Items != nil {
			path, inner = path+"[]", *field.Items.Schema
		}
		if slices.Contains(object.Required, name) {
			kind += ", required"
		}
		text += fmt.Sprintf("| `%s` | %s | %s |\n", path, kind, strings.ReplaceAll(strings.Join(strings.Fields(field.Description), " "), "|", `\|`))
		// Kubernetes documents these.
		if !slices.Contains([]string{"resources", "tolerations", "namespaceSelector", "selector"}, name) {
			text += rows(path+".", inner)
		}
	}
	return text
}

func typeOf(field apiextensions.JSONSchemaProps) string {
	switch {
	case len(field.Enum) > 0:
		var values []string
		for _, value := range field.Enum {
			values = append(values, strings.ReplaceAll(string(value.Raw), `"`, "`"))
		}
		return strings.Join(values, " or ")
	case field.Items != nil:
		return "list of " + typeOf(*field.Items.Schema) + "s"
	case field.Format == "date-time":
		return "time"
	case field.XIntOrString:
		return "quantity"
	case field.AdditionalProperties != nil:
		return "map"
	}
	return field.Type
}
