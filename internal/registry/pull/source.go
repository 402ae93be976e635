package pull

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
)

// source is one place to ask, by a digest or by a tag.
type source struct {
	imageref.Ref
	// name is what a pod calls the image.
	name imageref.Ref
	// alias is set for a repository that no pod names. Its name is never shown.
	alias bool
}

// sourcesOf lists where to ask, each place after its mirrors: a pinned digest, the reported one in
// the pods' repositories and then in the node's, and last the tags. What a tag gives has to be checked.
func sourcesOf(wanted imageref.Source, config registries.Config) (sources []source, err error) {
	refs := make([]imageref.Ref, len(wanted.Refs))
	for i, text := range wanted.Refs {
		if refs[i], err = imageref.Parse(text); err != nil {
			return nil, err
		}
	}
	add := func(place source) {
		for _, place.Repository = range config.PullRepositories(place.Repository) {
			if !slices.ContainsFunc(sources, func(s source) bool { return s.Ref == place.Ref }) {
				sources = append(sources, place)
			}
		}
	}
	reported := wanted.Digest != "" && !wanted.Pull.ConfigDigest
	addReported := func() {
		for _, ref := range refs {
			add(source{Ref: ref.At(wanted.Digest), name: ref})
		}
	}
	// One pod's pin is no proof of what the others run.
	if reported && slices.ContainsFunc(refs, func(ref imageref.Ref) bool { return ref.Digest != refs[0].Digest }) {
		addReported()
	}
	for _, ref := range refs {
		if ref.Digest != "" {
			add(source{Ref: ref.At(ref.Digest), name: ref})
		}
	}
	if reported {
		addReported()
		for _, alias := range wanted.Aliases {
			add(source{Ref: imageref.Ref{Repository: alias, Digest: wanted.Digest}, name: refs[0], alias: true})
		}
	}
	if wanted.Digest == "" || wanted.Pull.ConfigDigest || wanted.Pull.SideLoaded {
		for _, ref := range refs {
			if ref.Digest == "" {
				add(source{Ref: ref, name: ref})
			}
		}
	}
	return sources, nil
}
