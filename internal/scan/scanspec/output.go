package scanspec

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// maxPrefix leaves room for the rest of a name within S3's limit of 1,024 bytes.
const maxPrefix = 512

func parseOutput(found *findings, spec kusari.Output) output.Destination {
	var needs string
	switch spec.Type {
	case kusari.OutputPVC:
		if spec.Vault != nil {
			found.addf("spec.output.vault is set, and a claim takes no credentials: remove it")
		}
		if needs = "claimName"; spec.PVC != nil {
			return output.Destination{
				Type:   spec.Type,
				Root:   parseName(found, "output.pvc.claimName", spec.PVC.ClaimName, "PersistentVolumeClaim"),
				Prefix: parsePrefix(found, "output.pvc.pathPrefix", spec.PVC.PathPrefix),
			}
		}
	case kusari.OutputS3:
		if needs = "bucket, region and credentialsSecretName"; spec.S3 != nil {
			return parseS3(found, spec.S3, parseVault(found, spec.Vault))
		}
	case kusari.OutputOCI:
		if needs = "registry, repository and credentialsSecretName"; spec.OCI != nil {
			return parseOCI(found, spec.OCI, parseVault(found, spec.Vault))
		}
	default:
		found.add("output.type", string(spec.Type), "that is not a store; use pvc, s3 or oci")
		return output.Destination{}
	}
	found.add("output.type", string(spec.Type), fmt.Sprintf("spec.output.%s is missing; add it, with %s", spec.Type, needs))
	return output.Destination{}
}

// These leave the length to their callers: a counted repeat is compiled into as many copies, in every service.
var (
	wordText = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	kmsKey   = regexp.MustCompile(`^[A-Za-z0-9:/._-]+$`)
)

// isWord is loose, because S3-compatible stores and old buckets allow more than Amazon now does.
func isWord(text string) bool { return len(text) <= 255 && wordText.MatchString(text) }

func parseS3(found *findings, spec *kusari.S3Output, vault *kusari.VaultCredentials) output.Destination {
	destination := output.Destination{
		Type:          kusari.OutputS3,
		Root:          strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(spec.Bucket), "s3://"), "/"),
		Prefix:        parsePrefix(found, "output.s3.pathPrefix", spec.PathPrefix),
		Secret:        parseSecret(found, "output.s3", spec.CredentialsSecretName, spec.UseWorkloadIdentity, vault != nil),
		Vault:         vault,
		CloudIdentity: spec.UseWorkloadIdentity,
		KMSKeyID:      strings.TrimSpace(spec.KMSKeyID),
		Region:        strings.TrimSpace(spec.Region),
		Endpoint:      parseEndpoint(found, spec.Endpoint),
		PathStyle:     spec.ForcePathStyle,
	}
	if !isWord(destination.Root) {
		found.add("output.s3.bucket", spec.Bucket, "that cannot name a bucket; give only its name, and put any path in pathPrefix")
	}
	if !isWord(destination.Region) {
		found.add("output.s3.region", spec.Region, "that is not a region; give the bucket's, such as eu-west-1")
	}
	if id := destination.KMSKeyID; len(id) > 1000 || id != "" && !kmsKey.MatchString(id) {
		found.add("output.s3.kmsKeyId", spec.KMSKeyID, "that cannot name a key; give its ID, its ARN or an alias, such as alias/sboms")
	}
	return destination
}

func parseEndpoint(found *findings, text string) string {
	endpoint := strings.TrimRight(strings.TrimSpace(text), "/")
	if endpoint == "" {
		return ""
	} else if strings.ContainsAny(endpoint, "@?") {
		found.addf("spec.output.s3.endpoint holds a login or a query: remove that, and put the keys in the Secret")
		return ""
	} else if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	if parsed, err := url.Parse(endpoint); err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		found.add("output.s3.endpoint", text, "that is not a URL; write one such as https://s3.example:9000")
	}
	return endpoint
}

func parseOCI(found *findings, spec *kusari.OCIOutput, vault *kusari.VaultCredentials) output.Destination {
	registry, repository := registries.Normalize(spec.Registry), strings.Trim(strings.TrimSpace(spec.Repository), "/")
	if strings.Contains(spec.Registry, "@") {
		found.addf("spec.output.oci.registry holds a login: remove that, and put it in the Secret")
	} else if !registries.Valid(registry) && !registries.Valid(registry+":443") {
		found.add("output.oci.registry", spec.Registry, "that is not a registry; give its host, such as registry.example:5000")
	}
	if _, err := imageref.Parse("registry.example/" + repository + ":tag"); err != nil {
		found.add("output.oci.repository", spec.Repository, "that cannot name a repository; use lower case and no tag, as in team/sboms")
	}
	if spec.UseWorkloadIdentity && registries.CloudOf(registry) == "" {
		found.add("output.oci.registry", registry, "useWorkloadIdentity is only for ECR, GCR, Artifact Registry and ACR; set credentialsSecretName instead")
	}
	return output.Destination{
		Type:          kusari.OutputOCI,
		Root:          registry + "/" + repository,
		Secret:        parseSecret(found, "output.oci", spec.CredentialsSecretName, spec.UseWorkloadIdentity, vault != nil),
		Vault:         vault,
		CloudIdentity: spec.UseWorkloadIdentity,
	}
}

func parseName(found *findings, field, text, kind string) string {
	name := strings.TrimSpace(text)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		found.add(field, text, "that cannot name a "+kind+"; give only its name, with no namespace, in lower-case letters, digits, dots and dashes")
	}
	return name
}

// parsePrefix drops slashes at either end, and doubled ones.
func parsePrefix(found *findings, field, text string) string {
	segments := strings.Split(strings.TrimSpace(text), "/")
	switch {
	case slices.Contains(segments, ".."):
		found.add(field, text, `".." could lead out of the store; name a directory inside it, such as team-a`)
	case strings.ContainsFunc(strings.TrimSpace(text), unicode.IsControl):
		found.add(field, text, "it holds a control character; remove it")
	case len(text) > maxPrefix || slices.ContainsFunc(segments, func(s string) bool { return len(s) > 255 }):
		found.add(field, text, "it is too long; keep it to 512 bytes, and 255 between slashes")
	}
	return strings.TrimPrefix(path.Clean("/"+path.Join(segments...)), "/")
}
