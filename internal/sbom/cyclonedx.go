package sbom

import (
	"cmp"
	"errors"
	"strings"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

type cycloneDXProperty struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type cycloneDXComponent struct {
	Ref      string `json:"bom-ref"`
	Type     string `json:"type"`
	Group    string `json:"group"`
	Name     string `json:"name"`
	Version  string `json:"version"`
	PURL     string `json:"purl"`
	CPE      string `json:"cpe"`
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

type cycloneDXDependency struct {
	Ref       string   `json:"ref"`
	DependsOn []string `json:"dependsOn"`
}

func (b *builder) readCycloneDX(s stream) error {
	var (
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
			return forEachElement(s, b.addComponent)
		case "dependencies":
			return forEachDetail(s, b, b.addCycloneDXDependency)
		}
		return s.skipValue()
	})
	if err == nil && (format != "CycloneDX" || version == "") {
		err = errors.New(`it lacks "bomFormat": "CycloneDX" or "specVersion"`)
	}

	for _, property := range metadata.Properties {
		if property.Name == UnreadableKey {
			b.addUnreadable(property.Value)
		}
	}
	return err
}

// addComponent adds a component and the components nested in it.
func (b *builder) addComponent(c *cycloneDXComponent) {
	if isPackage(c.Type) {
		p := Package{
			Name:     c.Name,
			Version:  c.Version,
			PURL:     c.PURL,
			Group:    c.Group,
			Path:     c.path(),
			Licenses: c.licenses(),
		}
		b.addPackage(c.Ref, p, c.details)
	}
	if isOperatingSystem(c.Type) {
		b.setDistro(c.distro())
	}
	for i := range c.Components {
		b.addComponent(&c.Components[i])
	}
}

func (b *builder) addCycloneDXDependency(d *cycloneDXDependency) {
	for _, needed := range d.DependsOn {
		b.addDependency(d.Ref, needed)
	}
}

func (c *cycloneDXComponent) details() Details {
	details := Details{CPEs: []string{c.CPE}, Paths: c.syftPaths()}
	for _, occurrence := range c.Evidence.Occurrences {
		details.Paths = append(details.Paths, occurrence.Location)
	}

	trivy := trivyProperties{}
	for _, property := range c.Properties {
		switch name, isTrivy := strings.CutPrefix(property.Name, trivyPrefix); {
		case isTrivy:
			trivy[name] = property.Value
		case name == "syft:cpe23":
			details.CPEs = append(details.CPEs, property.Value)
		case name == "syft:location:0:layerID":
			details.Layer = property.Value
		}
	}
	details.Paths = append(details.Paths, trivy["FilePath"])
	details.Layer = cmp.Or(details.Layer, trivy["LayerDiffID"])
	details.SourceName, details.SourceVersion = trivy.source()
	return details
}

// syftPaths reads the properties syft:location:N:path. For a file in an archive, it prefers fullPath.
func (c *cycloneDXComponent) syftPaths() []string {
	var paths []string
	positions := map[string]int{}
	for _, property := range c.Properties {
		rest, isLocation := strings.CutPrefix(property.Name, "syft:location:")
		number, field, _ := strings.Cut(rest, ":")
		if !isLocation || field != "path" && field != "fullPath" {
			continue
		}
		if position, seen := positions[number]; !seen {
			positions[number] = len(paths)
			paths = append(paths, property.Value)
		} else if field == "fullPath" {
			paths[position] = property.Value
		}
	}
	return paths
}

func (c *cycloneDXComponent) distro() catalogapi.Distro {
	distro := catalogapi.Distro{ID: c.Name, Version: c.Version}
	for _, property := range c.Properties {
		switch {
		case property.Name == "syft:distro:versionCodename":
			distro.Codename = property.Value
		case strings.HasPrefix(property.Name, "syft:distro:idLike:"):
			distro.IDLike = append(distro.IDLike, property.Value)
		}
	}
	return distro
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
