package sbom

import (
	"cmp"
	"errors"
)

type cycloneDXProperty struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type cycloneDXComponent struct {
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
	Properties []cycloneDXProperty `json:"properties"`
	Evidence   struct {
		Occurrences []struct {
			Location string `json:"location"`
		} `json:"occurrences"`
	} `json:"evidence"`
	Components []cycloneDXComponent `json:"components"`
}

func readCycloneDX(s stream) (*Document, error) {
	var (
		document        Document
		format, version string
		metadata        struct {
			Properties []cycloneDXProperty `json:"properties"`
		}
	)
	err := s.forEachField(func(key string) error {
		switch key {
		case "bomFormat":
			return s.decode(&format)
		case "specVersion":
			return s.decode(&version)
		case "metadata":
			return s.decode(&metadata)
		case "components":
			return forEachElement(s, document.addComponent)
		}
		return s.skipValue()
	})
	if err == nil && (format != "CycloneDX" || version == "") {
		err = errors.New(`it lacks "bomFormat": "CycloneDX" or "specVersion"`)
	}

	for _, property := range metadata.Properties {
		if property.Name == UnreadableKey {
			document.addUnreadable(property.Value)
		}
	}
	return &document, err
}

// addComponent adds a component and the components nested in it.
func (d *Document) addComponent(c *cycloneDXComponent) {
	if isPackage(c.Type) {
		d.Packages = append(d.Packages, Package{
			Name:     c.Name,
			Version:  c.Version,
			PURL:     c.PURL,
			Group:    c.Group,
			Path:     c.path(),
			Licenses: c.licenses(),
		})
	}
	for i := range c.Components {
		d.addComponent(&c.Components[i])
	}
}

func (c *cycloneDXComponent) licenses() []string {
	var expressions []string
	for _, choice := range c.Licenses {
		expressions = append(expressions, cmp.Or(choice.License.ID, choice.License.Name), choice.Expression)
	}
	return normalizeLicenses(expressions...)
}

// path returns where the package was found. It prefers Syft's virtual path, which leads into nested archives.
func (c *cycloneDXComponent) path() string {
	var path string
	if occurrences := c.Evidence.Occurrences; len(occurrences) > 0 {
		path = occurrences[0].Location
	}
	for _, property := range c.Properties {
		switch property.Name {
		case "syft:metadata:virtualPath":
			return property.Value
		case "syft:location:0:path", "aquasecurity:trivy:FilePath":
			path = property.Value
		}
	}
	return path
}
