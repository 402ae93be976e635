package pull

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
)

// source is one reference to try, with either a digest or a tag.
type source struct {
	imageref.Ref
	// name is the image's name in the pod spec.
	name imageref.Ref
	// alias is true for a repository that only the node knows. Its name must never appear in a message.
	alias bool
}

// sourcesOf lists the references to try, in this order, and each one after its mirrors:
//
//  1. the digests that pod specs pin;
//  2. the digest that the pods report, in the pods' repositories and then in the aliases;
//  3. the tags, if the reported digest is missing or may be unknown to the registry. The caller must check
//     that a tag still points to the wanted image.
func sourcesOf(wanted imageref.Source, config registries.Config) ([]source, error) {
	refs, err := parseRefs(wanted.Refs)
	if err != nil {
		return nil, err
	}

	var pinned, tags []source
	for _, ref := range refs {
		if ref.Digest != "" {
			pinned = append(pinned, source{Ref: ref.At(ref.Digest), name: ref})
		} else {
			tags = append(tags, source{Ref: ref, name: ref})
		}
	}
	reported, aliases := reportedSources(wanted, refs)

	sources := slices.Concat(pinned, reported, aliases)
	// If the refs do not all pin the same digest, one pod's pin says nothing about what the other pods run.
	pinsDiffer := slices.ContainsFunc(refs, func(ref imageref.Ref) bool { return ref.Digest != refs[0].Digest })
	if pinsDiffer {
		sources = slices.Concat(reported, pinned, aliases)
	}
	if wanted.Digest == "" || wanted.Pull.ConfigDigest || wanted.Pull.SideLoaded {
		sources = append(sources, tags...)
	}
	return withMirrors(sources, config), nil
}

func parseRefs(texts []string) ([]imageref.Ref, error) {
	var refs []imageref.Ref
	for _, text := range texts {
		ref, err := imageref.Parse(text)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// reportedSources returns the reported digest in the pods' repositories and in the aliases. It returns nothing
// for a config digest, since a registry cannot look up a manifest by that.
func reportedSources(wanted imageref.Source, refs []imageref.Ref) (reported, aliases []source) {
	if wanted.Digest == "" || wanted.Pull.ConfigDigest {
		return nil, nil
	}
	for _, ref := range refs {
		reported = append(reported, source{Ref: ref.At(wanted.Digest), name: ref})
	}
	for _, repository := range wanted.Aliases {
		ref := imageref.Ref{Repository: repository, Digest: wanted.Digest}
		aliases = append(aliases, source{Ref: ref, name: refs[0], alias: true})
	}
	return reported, aliases
}

// withMirrors puts each source's mirrors before it, and drops duplicates.
func withMirrors(sources []source, config registries.Config) []source {
	var expanded []source
	for _, original := range sources {
		for _, repository := range config.PullRepositories(original.Repository) {
			next := original
			next.Repository = repository
			if !slices.ContainsFunc(expanded, func(s source) bool { return s.Ref == next.Ref }) {
				expanded = append(expanded, next)
			}
		}
	}
	return expanded
}
