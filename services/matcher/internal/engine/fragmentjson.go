package engine

import (
	"bytes"
	"errors"
	"sync"
	"time"

	"github.com/anchore/grype/grype/distro"
	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxPlainBytes is the size above which a fragment is compressed. Most of those list the functions of a Go module.
	maxPlainBytes = 1 << 10
	// maxFragmentBytes limits a fragment's JSON.
	maxFragmentBytes = 256 << 20
)

var (
	compressor   = sync.OnceValues(func() (*zstd.Encoder, error) { return zstd.NewWriter(nil) })
	decompressor = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxFragmentBytes))
	})
)

// storedFragment is a fragment as the catalog keeps it. Zero fields are left out.
type storedFragment struct {
	Release  *storedRelease  `json:"distro"`
	Traits   imageTraits     `json:"image"`
	Packages []storedPackage `json:"packages"`
}

// storedRelease is a distribution as Grype identified it, so it has nothing that tells two builds of an image apart.
type storedRelease struct {
	Type       distro.Type `json:"type"`
	Version    string      `json:"version"`
	Codename   string      `json:"codename"`
	Channels   []string    `json:"channels,omitempty"`
	IDLike     []string    `json:"idLike,omitempty"`
	SupportEnd *time.Time  `json:"supportEnd"`
}

func (f *fragment) encode() ([]byte, error) {
	stored := storedFragment{Traits: f.traits}
	if d := f.release; d != nil {
		stored.Release = &storedRelease{d.Type, d.Version, d.Codename, d.Channels, d.IDLike, d.SupportEnd}
	}
	indexOf := make(map[*imagePackage]int, len(f.packages))
	for i, p := range f.packages {
		indexOf[p] = i
	}
	for _, p := range f.packages {
		entry, err := storePackage(p, indexOf)
		if err != nil {
			return nil, err
		}
		stored.Packages = append(stored.Packages, entry)
	}

	data, err := json.Marshal(stored, canonicalJSON)
	if err != nil || len(data) <= maxPlainBytes {
		return data, err
	}
	encoder, err := compressor()
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(data, nil), nil
}

func decodeFragment(data []byte) (*fragment, error) {
	data, err := decompress(data)
	if err != nil {
		return nil, err
	}
	var stored storedFragment
	if err := json.Unmarshal(data, &stored, json.RejectUnknownMembers(true)); err != nil {
		return nil, err
	}

	f := &fragment{release: stored.Release.restore(), traits: stored.Traits}
	for _, entry := range stored.Packages {
		f.packages = append(f.packages, entry.restore(f.release))
	}
	for i, entry := range stored.Packages {
		for _, owner := range entry.Owners {
			if owner < 0 || owner >= len(f.packages) {
				return nil, errors.New("a package's owner is not in its fragment")
			}
			f.packages[i].owners = append(f.packages[i].owners, f.packages[owner])
		}
	}
	return f, nil
}

func decompress(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte("{")) {
		return data, nil
	}
	decoder, err := decompressor()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(data, nil)
}

func (r *storedRelease) restore() *distro.Distro {
	if r == nil {
		return nil
	}
	d := distro.New(r.Type, r.Version, r.Codename)
	d.Channels, d.IDLike, d.SupportEnd = r.Channels, r.IDLike, r.SupportEnd
	return d
}
