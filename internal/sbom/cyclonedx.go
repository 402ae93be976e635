package sbom

import (
	"cmp"
	"errors"
)

type property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type component struct {
	Type     string `json:"type"`
	Group    string `json:"group"`
	Name     string `json:"name"`
	Version  string `json:"version"`
	PURL     string `json:"purl"`
	Licenses []struct {
		Expression string `json:"expression"`
		License    struct {
			ID   string `json:"id"`
			Name string `json:"name"`
		} `json:"license"`
	} `json:"licenses"`
	Properties []property `json:"properties"`
	Evidence   struct {
		Occurrences []struct {
			Location string `json:"location"`
		} `json:"occurrences"`
	} `json:"evidence"`
	Components []component `json:"components"`
}

func readCycloneDX(s stream) (*Document, error) {
	var (
		document        Document
		format, version string
		metadata        struct {
			Properties []property `json:"properties"`
		}
	)
	err := s.fields(func(key string) error {
		switch key {
		case "bomFormat":
			return s.decode(&format)
		case "specVersion":
			return s.decode(&version)
		case "metadata":
			return s.decode(&metadata)
		case "components":
			return each(s, document.addComponent)
		}
		return s.skip()
	})
	if err == nil && (format != "CycloneDX" || version == "") {
		err = errors.New(`it lacks "bomFormat": "CycloneDX" or "specVersion"`)
	}
	for _, p := range metadata.Properties {
		if p.Name == UnreadableKey {
			document.addUnreadable(p.Value)
		}
	}
	return &document, err
}

func (d *Document) addComponent(c *component) {
	var expressions []string
	for _, choice := range c.Licenses {
		expressions = append(expressions, cmp.Or(choice.License.ID, choice.License.Name), choice.Expression)
	}
	if isPackage(c.Type) {
		d.Packages = append(d.Packages, Package{Name: c.Name, Version: c.Version, PURL: c.PURL, Group: c.Group, Path: c.path(), Licenses: licensesOf(expressions...)})
	}
	for i := range c.Components {
		d.addComponent(&c.Components[i])
	}
}

// path prefers one that leads into nested archives.
func (c *component) path() (path string) {
	if found := c.Evidence.Occurrences; len(found) > 0 {
		path = found[0].Location
	}
	for _, p := range c.Properties {
		switch p.Name {
		case "syft:metadata:virtualPath":
			return p.Value
		case "syft:location:0:path", "aquasecurity:trivy:FilePath":
			path = p.Value
		}
	}
	return path
}
