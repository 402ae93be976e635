// Package output defines where an SBOM is stored and under which names, and the Store interface.
//
// Package scanspec turns a scan's spec.output into a Destination, which reaches cmd/transfer in the Job's task.
// The implementations of Store are in the packages pvc, s3 and oci, so a program that needs only the names
// links no client library. Package storefactory constructs them, and lists the steps to add an output type.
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

// Destination is a validated spec.output with its defaults applied. Its JSON is part of a run's configHash.
// A new field must therefore be omitted when unset, or an upgrade would start a new run of every scan.
type Destination struct {
	Type kusari.OutputType `json:"type"`
	// Root is the name of the PVC, the name of the bucket, or registry/repository. Its JSON name is part of the hash.
	Root string `json:"place"`
	// Prefix is a clean relative path, or empty.
	Prefix string `json:"prefix,omitempty"`

	// At most one of the next three fields is set. They select the credentials: a Secret by name,
	// the pod's workload identity, or Vault.
	Secret        string                   `json:"secret,omitempty"`
	CloudIdentity bool                     `json:"identity,omitempty"`
	Vault         *kusari.VaultCredentials `json:"vault,omitempty"`

	// The remaining fields apply only to S3.
	Region    string `json:"region,omitempty"`
	Endpoint  string `json:"endpoint,omitempty"`
	PathStyle *bool  `json:"pathStyle,omitempty"`
	KMSKeyID  string `json:"kmsKeyId,omitempty"`
}

// Owner identifies the scan that an SBOM belongs to.
type Owner struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// DigestPath returns the name of the first SBOM of one manifest in one scan. Later ones go to a RevisionPath.
// Except on a PVC, the first one does too, and this name is only a copy.
func (d Destination) DigestPath(owner Owner, manifestDigest string, format kusari.ScanFormat) string {
	if d.Type == kusari.OutputOCI {
		// A tag has at most 128 characters, so the owner is hashed and the digest is cut to 64 digits.
		ownerHash := names.Hash(owner.Cluster, owner.Namespace, owner.Name)
		_, digits, _ := strings.Cut(manifestDigest, ":")
		suffix := strings.TrimSuffix(sbom.Extension(format), ".json")
		return fmt.Sprintf("sbom-%s-%.64s.%s", ownerHash, digits, suffix)
	}
	file := imageref.DigestTag(manifestDigest) + "." + sbom.Extension(format)
	return path.Join(d.Prefix, "by-digest", owner.Cluster, owner.Namespace, owner.Name, file)
}

// RevisionPath returns a name beside the digest path that includes the SBOM's checksum, so that no other content can
// ever be written to it.
func (d Destination) RevisionPath(owner Owner, manifestDigest, checksum string, format kusari.ScanFormat) string {
	digestPath := d.DigestPath(owner, manifestDigest, format)
	extension := "." + sbom.Extension(format)
	if d.Type == kusari.OutputOCI {
		extension = strings.TrimSuffix(extension, ".json")
	}
	_, digits, _ := strings.Cut(checksum, ":")
	return fmt.Sprintf("%s-%.16s%s", strings.TrimSuffix(digestPath, extension), digits, extension)
}

// CatalogRoot is the Root of the built-in store.
const CatalogRoot = "sboms"

// CatalogLocation returns the location of an SBOM in the built-in store, which names it by its checksum.
func CatalogLocation(checksum string, format kusari.ScanFormat) string {
	builtIn := Destination{Type: kusari.OutputCatalog, Root: CatalogRoot}
	return builtIn.Location(imageref.DigestTag(checksum) + "." + sbom.Extension(format))
}

// RefPath returns the name of the SBOM of an image ref. It holds whichever image was last scanned under that ref.
func (d Destination) RefPath(ref string, format kusari.ScanFormat) string {
	if d.Type == kusari.OutputOCI {
		return imageref.Hash(ref)
	}
	return path.Join(d.Prefix, FileName(ref, format))
}

// FileName returns the hash of the ref with the format's extension, such as 00baaee.cdx.json.
func FileName(ref string, format kusari.ScanFormat) string {
	return imageref.Hash(ref) + "." + sbom.Extension(format)
}

// Location returns the URL of a named SBOM as it appears in status, such as s3://bucket/name.
func (d Destination) Location(name string) string {
	if d.Type == kusari.OutputOCI {
		return fmt.Sprintf("oci://%s:%s", d.Root, name)
	}
	return fmt.Sprintf("%s://%s/%s", d.Type, d.Root, name)
}

// SplitLocation is the inverse of Location.
func SplitLocation(location string) (outputType kusari.OutputType, root, name string) {
	scheme, rest, _ := strings.Cut(location, "://")
	if colon := strings.LastIndex(rest, ":"); scheme == string(kusari.OutputOCI) && colon >= 0 {
		return kusari.OutputOCI, rest[:colon], rest[colon+1:]
	}
	root, name, _ = strings.Cut(rest, "/")
	return kusari.OutputType(scheme), root, name
}

// Checksum returns an SBOM's checksum as it appears in status.
func Checksum(data []byte) string {
	sum := sha256.Sum256(data)
	return FormatChecksum(sum[:])
}

// FormatChecksum formats a SHA-256 sum as Checksum does.
func FormatChecksum(sum []byte) string { return "sha256:" + hex.EncodeToString(sum) }
