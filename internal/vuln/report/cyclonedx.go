package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"

	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// CycloneDX returns a BOM with a component for each image, its affected packages nested in it, and the
// vulnerabilities. Its composition is incomplete if anything is missing.
func CycloneDX(result *catalogapi.FindingsResult, toolVersion string, now time.Time) *cdx.BOM {
	b := bomBuilder{result: result, refs: map[packageKey]string{}, entries: map[entryKey]*entry{}}
	images := distinctImagesOf(result)
	b.images = make([]cdx.Component, len(images.list))
	for i := range images.list {
		b.images[i] = imageComponent(i, &images.list[i])
	}
	for i := range result.Findings {
		b.addFinding(&result.Findings[i], images.occurrencesOf(&result.Findings[i]))
	}

	vulnerabilities := make([]cdx.Vulnerability, len(b.order))
	refs := make([]cdx.BOMReference, len(b.order))
	for i, key := range b.order {
		vulnerabilities[i] = b.vulnerability(key)
		vulnerabilities[i].BOMRef = fmt.Sprint("vulnerability-", i)
		refs[i] = cdx.BOMReference(vulnerabilities[i].BOMRef)
	}
	composition := cdx.Composition{Aggregate: cdx.CompositionAggregateComplete, Vulnerabilities: &refs}
	if len(result.Missing) > 0 {
		composition.Aggregate = cdx.CompositionAggregateIncomplete
	}

	tool := cdx.Component{Type: cdx.ComponentTypeApplication, Name: toolName, Version: toolVersion}
	bom := cdx.NewBOM()
	bom.SpecVersion, bom.JSONSchema = cdx.SpecVersion1_6, "http://cyclonedx.org/schema/bom-1.6.schema.json"
	bom.Metadata = &cdx.Metadata{
		Timestamp:  timestamp(now),
		Tools:      &cdx.ToolsChoice{Components: &[]cdx.Component{tool}},
		Properties: new(verdictProperties(result)),
	}
	bom.Components, bom.Vulnerabilities, bom.Compositions = &b.images, &vulnerabilities, &[]cdx.Composition{composition}
	return bom
}

type bomBuilder struct {
	result *catalogapi.FindingsResult
	// images has the same indexes as distinctImages.list.
	images  []cdx.Component
	refs    map[packageKey]string
	entries map[entryKey]*entry
	// order lists the keys of entries by their first finding.
	order []entryKey
}

type packageKey struct {
	image                     int
	name, version, purl, path string
}

// packageRef returns the bom-ref of a package in an image, and adds its component the first time.
func (b *bomBuilder) packageRef(imageIndex int, p *catalogapi.Package) string {
	key := packageKey{image: imageIndex, name: p.Name, version: p.Version, purl: p.PURL, path: p.Path}
	if ref, exists := b.refs[key]; exists {
		return ref
	}

	image := &b.images[imageIndex]
	component := cdx.Component{
		BOMRef:     fmt.Sprintf("%s-package-%d", image.BOMRef, len(*image.Components)),
		Type:       cdx.ComponentTypeLibrary,
		Group:      p.Group,
		Name:       p.Name,
		Version:    p.Version,
		PackageURL: p.PURL,
	}
	if p.Path != "" {
		component.Evidence = &cdx.Evidence{Occurrences: &[]cdx.EvidenceOccurrence{{Location: p.Path}}}
	}
	*image.Components = append(*image.Components, component)
	b.refs[key] = component.BOMRef
	return component.BOMRef
}

func imageComponent(index int, image *catalogapi.Image) cdx.Component {
	properties := []cdx.Property{property("platform", image.Platform)}
	listed := map[string]bool{}
	for _, workload := range image.Workloads {
		if id := workloadID(workload); !listed[id] {
			listed[id] = true
			properties = append(properties, property("workload", id))
		}
	}
	for _, period := range periodsOf(image.Workloads) {
		properties = append(properties, property("period", period.String()))
	}
	for _, owner := range ownersOf(image.Workloads) {
		properties = append(properties, property("owner", owner))
	}
	return cdx.Component{
		BOMRef:     fmt.Sprint("image-", index),
		Type:       cdx.ComponentTypeContainer,
		Name:       image.Name(),
		Version:    image.Digest,
		Properties: &properties,
		Components: &[]cdx.Component{},
	}
}

func verdictProperties(result *catalogapi.FindingsResult) []cdx.Property {
	properties := []cdx.Property{
		property("verdict", string(result.Answer)),
		property("summary", result.Summary),
		property("excepted", strconv.Itoa(result.Excepted)),
	}
	if asked := result.Time; asked != nil {
		properties = append(properties,
			property("time:from", timestamp(asked.From)), property("time:to", timestamp(asked.To)))
	}
	for _, reason := range result.Missing {
		properties = append(properties, property("missing:"+reason.Kind, reason.Message))
	}
	for _, reason := range result.Notes {
		properties = append(properties, property("note:"+reason.Kind, reason.Message))
	}
	if database := result.Matching.Database; database != nil {
		properties = append(properties,
			property("database:built", timestamp(database.Built.Time)),
			property("database:source", database.Source),
			property("database:sample", strconv.FormatBool(database.Sample)))
	}
	return properties
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func property(name, value string) cdx.Property {
	return cdx.Property{Name: "stocktake:" + name, Value: value}
}

// severityOf maps Negligible, which CycloneDX lacks, to info.
func severityOf(severity catalogapi.Severity) cdx.Severity {
	if severity == catalogapi.SeverityNegligible {
		return cdx.SeverityInfo
	}
	return cdx.Severity(strings.ToLower(string(cmp.Or(severity, catalogapi.SeverityUnknown))))
}
