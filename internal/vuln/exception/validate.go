package exception

import (
	"fmt"
	"sync"

	"github.com/stocktake-k8s/stocktake/internal/sbom/match"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// The limits are the CRD's.
const (
	maxPackageLength = 1024
	maxImageLength   = 512
)

// Validate says why an exception's advisory, package or image could never match a finding.
func Validate(spec *stocktake.VulnerabilityExceptionSpec) error {
	_, _, err := parseSelectors(spec)
	return err
}

func parseSelectors(spec *stocktake.VulnerabilityExceptionSpec) (*packageSelector, *imageSelector, error) {
	if !match.IsValidAdvisoryID(spec.Advisory) {
		return nil, nil, fmt.Errorf("%.200q is not an advisory's name, such as CVE-2021-44228", spec.Advisory)
	}
	pkg, err := parsePackage(spec.Package)
	if err != nil {
		return nil, nil, fmt.Errorf("package %.200q: %w", spec.Package, err)
	}
	image, err := parseImage(spec.Image)
	if err != nil {
		return nil, nil, fmt.Errorf("image %.200q: %w", spec.Image, err)
	}
	return pkg, image, nil
}

// memoize remembers the answers of a predicate. Parsing a ref or a package URL costs far more than a look-up, and
// every question about an advisory asks about the same ones.
func memoize(predicate func(string) bool) func(string) bool {
	var answers sync.Map
	return func(text string) bool {
		if answer, known := answers.Load(text); known {
			return answer.(bool)
		}
		answer := predicate(text)
		answers.Store(text, answer)
		return answer
	}
}
