package exception

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

// Image is an image as one namespace knows it.
type Image struct {
	// Refs lists the refs by which the namespace's workloads name it. A pattern must match all of them.
	Refs []string
	// Digest is empty if it is not known.
	Digest string
}

// ImageIn returns an image as a namespace knows it. One digest can have other names in other namespaces, and those
// neither bring it under a pattern nor take it out. If the namespace's workloads are not listed, every ref counts.
func ImageIn(namespace string, image *catalogapi.Image) Image {
	all := Image{Refs: image.Refs, Digest: image.Digest}
	if len(image.Refs) <= 1 {
		return all
	}

	own := Image{Digest: image.Digest}
	for i := range image.Workloads {
		workload := &image.Workloads[i]
		if workload.Namespace != namespace {
			continue
		}
		if len(workload.Refs) == 0 {
			return all
		}
		own.Refs = append(own.Refs, workload.Refs...)
	}
	if len(own.Refs) == 0 {
		return all
	}
	slices.Sort(own.Refs)
	own.Refs = slices.Compact(own.Refs)
	return own
}

var digestSyntax = regexp.MustCompile(`^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$`)

// imageSelector is a pattern of names, and optionally one digest.
type imageSelector struct {
	matchesName func(ref string) bool
	digest      string
}

// parseImage returns nil for an empty text.
func parseImage(text string) (*imageSelector, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > maxImageLength {
		return nil, fmt.Errorf("it is longer than %d bytes", maxImageLength)
	}
	name, digest, pinned := strings.Cut(text, "@")
	if pinned && !digestSyntax.MatchString(digest) {
		return nil, errors.New("only a whole digest may follow the @")
	}
	pattern, err := imageref.ParsePattern(name)
	if err != nil {
		return nil, err
	}
	return &imageSelector{matchesName: memoize(pattern.MatchName), digest: digest}, nil
}

func (s *imageSelector) selects(image Image) bool {
	if s == nil {
		return true
	}
	if s.digest != "" && s.digest != image.Digest {
		return false
	}
	for _, ref := range image.Refs {
		if !s.matchesName(ref) {
			return false
		}
	}
	return len(image.Refs) > 0
}
