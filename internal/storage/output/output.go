// Package output names SBOMs and puts them in a store. The stores are in packages of their own,
// so that a program that only needs the names links no client.
package output

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/sbom"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// Destination is a checked and defaulted output. Its JSON is hashed into a run's configHash, so a
// new field must be omitted when unset, or an upgrade would start a run of every scan.
type Destination struct {
	Type kusari.OutputType `json:"type"`
	// Root is the claim, the bucket, or the registry and repository.
	Root string `json:"place"`
	// Prefix is a clean relative path, or empty.
	Prefix string `json:"prefix,omitempty"`
	// Secret names the credentials, unless Identity says to use the pod's cloud identity, or Vault has them.
	Secret        string                   `json:"secret,omitempty"`
	CloudIdentity bool                     `json:"identity,omitempty"`
	Vault         *kusari.VaultCredentials `json:"vault,omitempty"`

	Region    string `json:"region,omitempty"`
	Endpoint  string `json:"endpoint,omitempty"`
	PathStyle *bool  `json:"pathStyle,omitempty"`
	KMSKeyID  string `json:"kmsKeyId,omitempty"`
}

// Owner is the scan that an SBOM belongs to.
type Owner struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// DigestPath is the name that only a rescan of the same manifest, by the same scan, writes again.
func (d Destination) DigestPath(owner Owner, manifestDigest string, format kusari.ScanFormat) string {
	if d.Type == kusari.OutputOCI { // a tag has at most 128 characters
		_, digits, _ := strings.Cut(manifestDigest, ":")
		return fmt.Sprintf("sbom-%s-%.64s.%s", names.Hash(owner.Cluster, owner.Namespace, owner.Name), digits, strings.TrimSuffix(sbom.Extension(format), ".json"))
	}
	file := imageref.DigestTag(manifestDigest) + "." + sbom.Extension(format)
	return path.Join(d.Prefix, "by-digest", owner.Cluster, owner.Namespace, owner.Name, file)
}

// RefPath is the specification's name. It holds whatever was scanned last under the ref.
func (d Destination) RefPath(ref string, format kusari.ScanFormat) string {
	if d.Type == kusari.OutputOCI {
		return imageref.Hash(ref)
	}
	return path.Join(d.Prefix, FileName(ref, format))
}

// FileName is the specification's <image-hash>.<ext>.
func FileName(ref string, format kusari.ScanFormat) string {
	return imageref.Hash(ref) + "." + sbom.Extension(format)
}

// Location is how status spells a name.
func (d Destination) Location(name string) string {
	if d.Type == kusari.OutputOCI {
		return fmt.Sprintf("oci://%s:%s", d.Root, name)
	}
	return fmt.Sprintf("%s://%s/%s", d.Type, d.Root, name)
}

// SplitLocation reverses Location.
func SplitLocation(location string) (kind kusari.OutputType, place, name string) {
	scheme, rest, _ := strings.Cut(location, "://")
	if tag := strings.LastIndex(rest, ":"); scheme == string(kusari.OutputOCI) && tag >= 0 {
		return kusari.OutputOCI, rest[:tag], rest[tag+1:]
	}
	place, name, _ = strings.Cut(rest, "/")
	return kusari.OutputType(scheme), place, name
}

// Checksum is how status spells an SBOM's checksum.
func Checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return FormatChecksum(sum[:])
}

// FormatChecksum is Checksum for a SHA-256 that has been computed.
func FormatChecksum(sum []byte) string { return "sha256:" + hex.EncodeToString(sum) }
