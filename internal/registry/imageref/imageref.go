// Package imageref reads image references as kubelet does.
package imageref

import (
	"crypto/sha256"
	_ "crypto/sha512" // digests may use it
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/distribution/reference"
)

// Ref is a normalised image reference. It has a tag, a digest, or both.
type Ref struct {
	// Repository includes the registry, as in docker.io/library/nginx.
	Repository string
	Tag        string
	Digest     string
}

// Parse reads a reference from a pod spec.
func Parse(text string) (Ref, error) {
	named, err := reference.ParseNormalizedNamed(strings.TrimSpace(text))
	if err != nil {
		return Ref{}, fmt.Errorf("%.200q is not an image reference: %.200s", text, err.Error())
	}
	ref := Ref{Repository: named.Name()}
	if tagged, ok := reference.TagNameOnly(named).(reference.Tagged); ok {
		ref.Tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		ref.Digest = digested.Digest().String()
	}
	return ref, nil
}

// ParseImageID reads the imageID of a container status. The result has no Digest when the ID holds
// none, and no Repository when it is a bare digest, which is that of the image's config.
func ParseImageID(id string) Ref {
	if _, rest, ok := strings.Cut(id, "://"); ok {
		id = rest
	}
	if parsed, err := reference.ParseAnyReference(id); err == nil {
		if digested, ok := parsed.(reference.Digested); ok {
			ref := Ref{Digest: digested.Digest().String()}
			if named, ok := parsed.(reference.Named); ok {
				ref.Repository = named.Name()
			}
			return ref
		}
	}
	return Ref{}
}

// Registry is the host, with its port if it has one.
func (r Ref) Registry() string {
	host, _, _ := strings.Cut(r.Repository, "/")
	return host
}

// Registries returns the registry of each ref that can be read.
func Registries(refs []string) (hosts []string) {
	for _, text := range refs {
		if ref, err := Parse(text); err == nil {
			hosts = append(hosts, ref.Registry())
		}
	}
	return hosts
}

// At returns the same repository pinned to a digest.
func (r Ref) At(digest string) Ref { return Ref{Repository: r.Repository, Digest: digest} }

func (r Ref) String() string {
	text := r.Repository
	if r.Tag != "" {
		text += ":" + r.Tag
	}
	if r.Digest != "" {
		text += "@" + r.Digest
	}
	return text
}

// Hash is the specification's <image-hash> of a ref, as the pod spec spells it.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(text)))
	return hex.EncodeToString(sum[:])[:7]
}

// DigestTag spells a digest as a tag, for a docker-save file, which can name an image no other way.
func DigestTag(digest string) string { return strings.Replace(digest, ":", "-", 1) }

// TagDigest reverses DigestTag, and returns any other tag as it is.
func TagDigest(tag string) string {
	if digits, ok := strings.CutPrefix(tag, "sha256-"); ok && len(digits) == 2*sha256.Size {
		return "sha256:" + digits
	}
	return tag
}
