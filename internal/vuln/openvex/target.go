package openvex

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/anchore/packageurl-go"
	"github.com/openvex/go-vex/pkg/vex"

	"github.com/stocktake-k8s/stocktake/internal/vuln/exception"
)

// target is one product, or one subcomponent of a product.
type target struct {
	image image
	// pkg is zero for every package.
	pkg packageurl.PackageURL
	// err says why no exception can express the target. The other fields then describe something that includes it.
	err error
}

// targetsOf returns at least one target.
func targetsOf(statement *vex.Statement) (targets []target) {
	for _, product := range statement.Products {
		whole := parseComponent(product.Component)
		if len(product.Subcomponents) == 0 {
			targets = append(targets, whole)
		}
		for _, subcomponent := range product.Subcomponents {
			targets = append(targets, whole.narrow(parseComponent(subcomponent.Component)))
		}
	}
	if len(targets) == 0 {
		return []target{{err: errors.New("it names no product")}}
	}
	return targets
}

func (t target) narrow(part target) target {
	narrowed := target{image: t.image, pkg: part.pkg, err: cmp.Or(t.err, part.err)}
	switch {
	case narrowed.err != nil:
	case part.pkg.Name == "":
		narrowed.err = fmt.Errorf("the subcomponent %.200q is an image, not a package", part.image.pattern())
	case t.pkg.Name != "":
		narrowed.err = fmt.Errorf(
			"an exception cannot select %.200q only inside the package %.200q: make the product an image",
			part.pkg.Name, t.pkg.Name)
	}
	return narrowed
}

func parseComponent(component vex.Component) target {
	id := cmp.Or(component.Identifiers[vex.PURL], component.ID)
	t := parseIdentifier(id)
	if hash := component.Hashes[vex.SHA256]; hash != "" && t.image.name != "" && t.image.digest == "" {
		t.image.digest = "sha256:" + strings.ToLower(string(hash))
	}
	if t.err != nil {
		t.err = fmt.Errorf("%.200q: %w", id, t.err)
	}
	return t
}

func parseIdentifier(id string) target {
	if !strings.HasPrefix(id, "pkg:") {
		// Any word parses as an image on Docker Hub, so it needs a tag or a digest to count as one.
		parsed, err := parseRef(id)
		if err != nil || (parsed.tag == "" && parsed.digest == "") {
			return target{err: errors.New("it is neither a package URL nor an image with a tag or a digest")}
		}
		return target{image: parsed}
	}

	purl, err := exception.ParsePURL(id)
	switch {
	case err != nil:
		return target{err: err}
	case isImage(purl):
		parsed, err := imageOfPURL(purl)
		return target{image: parsed, err: err}
	default:
		return target{pkg: purl}
	}
}

// packageText returns the package as an exception writes it.
func (t *target) packageText() string {
	if t.pkg.Name == "" {
		return ""
	}
	return t.pkg.String()
}

// mayOverlap reports whether one finding could belong to both targets.
func (t *target) mayOverlap(other *target) bool {
	agree := func(a, b string) bool { return a == "" || b == "" || strings.EqualFold(a, b) }
	return agree(t.image.name, other.image.name) &&
		agree(t.image.repository, other.image.repository) &&
		agree(t.image.tag, other.image.tag) &&
		agree(t.image.digest, other.image.digest) &&
		agree(t.pkg.Type, other.pkg.Type) &&
		agree(t.pkg.Namespace, other.pkg.Namespace) &&
		agree(t.pkg.Name, other.pkg.Name) &&
		agree(t.pkg.Version, other.pkg.Version)
}
