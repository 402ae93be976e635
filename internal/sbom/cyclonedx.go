package sbom

import (
	"cmp"
	"errors"
)

type cycloneDX struct {
	BOMFormat   string      `json:"bomFormat"`
	SpecVersion string      `json:"specVersion"`
	Components  []component `json:"components"`
}

type component struct {
	Type     string `json:"type"`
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
	Components []component `json:"components"`
}

func (d *cycloneDX) packages() ([]Package, error) {
	if d.BOMFormat != "CycloneDX" || d.SpecVersion == "" {
		return nil, errors.New(`it lacks "bomFormat": "CycloneDX" or "specVersion"`)
	}
	return appendComponents(nil, d.Components), nil
}

func appendComponents(packages []Package, components []component) []Package {
	for _, c := range components {
		p := Package{Name: c.Name, Version: c.Version, PURL: c.PURL}
		for _, choice := range c.Licenses {
			if one := cmp.Or(choice.License.ID, choice.License.Name); one != "" {
				p.Licenses = append(p.Licenses, one)
			}
			p.Licenses = append(p.Licenses, identifiers(choice.Expression)...)
		}
		if isPackage(c.Type) {
			packages = append(packages, p)
		}
		packages = appendComponents(packages, c.Components)
	}
	return packages
}
