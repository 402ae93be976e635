package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/anchore/grype/grype/distro"
	grypepkg "github.com/anchore/grype/grype/pkg"
	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/format/syftjson/model"
)

var errTooManyOwners = fmt.Errorf("its packages have more than %d owners", maxRecordEntries)

// ownership gathers what a record says about which package owns which.
type ownership struct {
	byID   map[string]*imagePackage
	stated []recordRelationship
	// foundIn and ownedBy are keyed by a file's path.
	foundIn, ownedBy map[string][]*imagePackage
}

func newOwnership() ownership {
	return ownership{
		byID: map[string]*imagePackage{}, foundIn: map[string][]*imagePackage{}, ownedBy: map[string][]*imagePackage{},
	}
}

func (o *ownership) addFiles(id string, p *imagePackage, evidence []recordLocation, owned []string) {
	if p.subject.lacksVersion() {
		return
	}
	o.byID[id] = p
	for _, location := range evidence {
		o.foundIn[location.RealPath] = append(o.foundIn[location.RealPath], p)
	}
	for _, path := range owned {
		o.ownedBy[path] = append(o.ownedBy[path], p)
	}
}

func (o *ownership) addRelationship(r *recordRelationship) error {
	if r.Type != artifact.OwnershipByFileOverlapRelationship {
		return nil
	}
	if len(o.stated) == maxRecordEntries {
		return errTooManyOwners
	}
	o.stated = append(o.stated, *r)
	return nil
}

// setOwners goes by the packages' files only if no ownership is stated, as Grype does.
func (o *ownership) setOwners() error {
	isStated := false
	for _, r := range o.stated {
		if owner, p := o.byID[r.Parent], o.byID[r.Child]; owner != nil && p != nil {
			p.owners, isStated = append(p.owners, owner), true
		}
	}
	if isStated {
		return nil
	}

	count := 0
	for path, owners := range o.ownedBy {
		if count += len(owners) * len(o.foundIn[path]); count > maxRecordEntries {
			return errTooManyOwners
		}
		for _, p := range o.foundIn[path] {
			p.addOwners(owners)
		}
	}
	return nil
}

func (p *imagePackage) addOwners(owners []*imagePackage) {
	for _, owner := range owners {
		if owner != p {
			p.owners = append(p.owners, owner)
		}
	}
}

// outline is a document in Syft's JSON format with only an image's distribution and the packages that own or are owned.
type outline struct {
	Packages      []model.PackageBasicData `json:"artifacts"`
	Relationships []recordRelationship     `json:"artifactRelationships"`
	Distro        model.LinuxRelease       `json:"distro"`
	Schema        model.Schema             `json:"schema"`

	ids map[*imagePackage]string
}

func (o *outline) idOf(p *imagePackage) string {
	if o.ids[p] == "" {
		o.ids[p] = strconv.Itoa(len(o.ids))
		s := p.subject
		o.Packages = append(o.Packages, model.PackageBasicData{ID: o.ids[p], Name: s.Name, Version: s.Version, Type: s.Type})
	}
	return o.ids[p]
}

// interpret has Grype identify the distribution, which is nil if it cannot, and decide which packages are superseded.
// Grype does both only as it decodes a document, so it is given an outline.
func (i *image) interpret() (*distro.Distro, error) {
	document := outline{
		Distro: i.release, Schema: model.Schema{Version: "16.0.0", URL: "anchore/syft"}, ids: map[*imagePackage]string{},
	}
	for _, p := range i.packages {
		for _, owner := range p.owners {
			document.Relationships = append(document.Relationships, recordRelationship{
				Parent: document.idOf(owner), Child: document.idOf(p), Type: artifact.OwnershipByFileOverlapRelationship,
			})
		}
	}
	data, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	packages, context, _, err := grypepkg.ProvideFromReader(bytes.NewReader(data), providerConfig())
	if err != nil {
		return nil, err
	}

	kept := map[string]bool{}
	for _, p := range packages {
		kept[string(p.ID)] = true
	}
	for p, id := range document.ids {
		p.superseded = !kept[id]
	}
	return context.Distro, nil
}
