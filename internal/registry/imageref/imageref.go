// Package imageref parses and normalises image references as kubelet does, and matches them against patterns.
// It also defines Source, which describes an image on its way from the watcher to package pull.
package imageref

import (
	"crypto/sha256"
	_ "crypto/sha512" // A digest may use SHA-512.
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

// ParseImageID reads the imageID of a container status. It returns the zero Ref if the ID contains no digest.
// If the ID is only a digest, that is the digest of the image's config, and the result has no Repository.
func ParseImageID(id string) Ref {
	if _, rest, ok := strings.Cut(id, "://"); ok {
		id = rest
	}
	parsed, err := reference.ParseAnyReference(id)
	if err != nil {
		return Ref{}
	}
	digested, ok := parsed.(reference.Digested)
	if !ok {
		return Ref{}
	}

	ref := Ref{Digest: digested.Digest().String()}
	if named, ok := parsed.(reference.Named); ok {
		ref.Repository = named.Name()
	}
	return ref
}

// Registry returns the host, including any port.
func (r Ref) Registry() string {
	host, _, _ := strings.Cut(r.Repository, "/")
	return host
}

// Registries returns the registry of each ref. It skips refs that cannot be parsed.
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

// Hash returns the first seven hex digits of the SHA-256 of a ref as written in the pod spec, without
// normalising it. The names of stored SBOMs contain this hash, so it must not change.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(strings.TrimSpace(text)))
	return hex.EncodeToString(sum[:])[:7]
}

// DigestTag formats a digest as a tag, because a `docker save` tarball can name an image only by tag.
func DigestTag(digest string) string { return strings.Replace(digest, ":", "-", 1) }

// TagDigest is the inverse of DigestTag for SHA-256 digests. It returns any other tag unchanged.
func TagDigest(tag string) string {
	if digits, ok := strings.CutPrefix(tag, "sha256-"); ok && len(digits) == 2*sha256.Size {
		return "sha256:" + digits
	}
	return tag
}
