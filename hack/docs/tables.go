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

const (
	chartFiles = "deploy/helm/stocktake/files"
	marker     = "<!-- The rest of this page is generated from the Go types by `make generate`. -->\n"
)

// documentedByKubernetes names the fields whose members the tables leave out.
var documentedByKubernetes = []string{"resources", "tolerations", "namespaceSelector", "selector", "labelSelector"}

// writeTables replaces what follows the marker in each kind's page.
func writeTables(out string) error {
	// Glob fails only for a malformed pattern.
	core, _ := filepath.Glob(filepath.Join(out, chartFiles, "crds/*.yaml"))
	for _, file := range core {
		if err := writeTable(out, file, "docs/reference"); err != nil {
			return err
		}
	}
	addons, _ := filepath.Glob(filepath.Join(out, chartFiles, "addons/*/*.yaml"))
	for _, file := range addons {
		addon := filepath.Base(filepath.Dir(file))
		if err := writeTable(out, file, filepath.Join("docs/add-ons", addon)); err != nil {
			return err
		}
	}
	return nil
}

// writeTable updates the page of one CRD, which is in docsDir under the kind's name.
func writeTable(out, crdFile, docsDir string) error {
	data, err := os.ReadFile(crdFile)
	if err != nil {
		return err
	}
	var crd apiextensions.CustomResourceDefinition
	if err := yaml.Unmarshal(data, &crd); err != nil {
		return err
	}

	name := filepath.Join(docsDir, crd.Spec.Names.Singular+".md")
	page, err := os.ReadFile(name)
	prose, _, found := strings.Cut(string(page), marker)
	if err != nil || !found {
		return fmt.Errorf("write %s, and end it with the line %s", name, marker)
	}

	text := prose + marker
	newest := crd.Spec.Versions[len(crd.Spec.Versions)-1]
	for _, section := range []string{"spec", "status"} {
		if fields, ok := newest.Schema.OpenAPIV3Schema.Properties[section]; ok {
			text += fmt.Sprintf("\n## Fields of `%s`\n\n| Field | Type | Meaning |\n|---|---|---|\n", section)
			text += rows("", fields)
		}
	}
	return write(filepath.Join(out, name), []byte(text))
}

func rows(prefix string, object apiextensions.JSONSchemaProps) (text string) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]
		path := prefix + name
		members := field
		if field.Items != nil {
			path += "[]"
			members = *field.Items.Schema
		}
		fieldType := typeOf(field)
		if slices.Contains(object.Required, name) {
			fieldType += ", required"
		}
		oneLine := strings.Join(strings.Fields(field.Description), " ")
		text += fmt.Sprintf("| `%s` | %s | %s |\n", path, fieldType, strings.ReplaceAll(oneLine, "|", `\|`))
		if !slices.Contains(documentedByKubernetes, name) {
			text += rows(path+".", members)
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
