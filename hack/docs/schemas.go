package main

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// events lists what each type's data always has, beyond the fields that its Go type never omits.
var events = []struct {
	kind     messages.EventType
	shape    any
	required []string
}{
	{messages.ScanStarted, messages.ScanData{}, nil},
	{messages.ScanCompleted, messages.ScanData{}, []string{"result", "images"}},
	{messages.ImageScanned, messages.ImageData{}, []string{"digest", "location", "format", "checksum"}},
	{messages.ImageFailed, messages.ImageData{}, []string{"reason", "message"}},
	{messages.ImageEntered, messages.ImageData{}, nil},
	{messages.ImageLeft, messages.ImageData{}, nil},
	{messages.VulnerabilityFound, messages.VulnerabilityData{}, []string{"images"}},
	{messages.VulnerabilityResolved, messages.VulnerabilityData{}, []string{"reason"}},
}

func writeSchemas(out string) error {
	// Later releases may add fields.
	reflector := jsonschema.Reflector{Anonymous: true, DoNotReference: true, AllowAdditionalProperties: true}
	if err := reflector.AddGoComments("github.com/stocktake-k8s/stocktake", "pkg/messages"); err != nil {
		return err
	}
	for name, comment := range maps.Clone(reflector.CommentMap) { // an instance of a generic type has a name of its own
		reflector.CommentMap[strings.Replace(name, "messages.Event.", "messages.Event[bool].", 1)] = comment
	}
	for _, event := range events {
		data := reflector.Reflect(event.shape)
		data.Version = ""
		data.Description = ""
		data.Required = append(data.Required, event.required...)

		schema := reflector.Reflect(messages.Event[bool]{})
		schema.Title = string(event.kind)
		schema.Properties.Set("data", data)
		schema.Properties.Value("type").Const = event.kind
		schema.Properties.Value("specversion").Const = "1.0"
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(schema); err != nil {
			return err
		}
		readable := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(encoded.String())
		if err := write(filepath.Join(out, "docs", "schemas", string(event.kind)+".json"), []byte(readable)); err != nil {
			return err
		}
	}
	return nil
}
