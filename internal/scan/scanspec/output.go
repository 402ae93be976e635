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

const (
	// maxPrefixBytes leaves room for the rest of an object's key within S3's limit of 1,024 bytes.
	maxPrefixBytes  = 512
	maxSegmentBytes = 255
	maxS3NameBytes  = 255
	maxKMSKeyBytes  = 1000
)

// These patterns do not check the length. A counted repeat such as {1,255} compiles into that many copies of
// the expression, which would cost memory in every service.
var (
	s3NamePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)
	kmsKeyPattern = regexp.MustCompile(`^[A-Za-z0-9:/._-]+$`)
)

func parseOutput(errs *fieldErrors, spec kusari.Output) output.Destination {
	if spec == (kusari.Output{}) {
		spec.Type = kusari.OutputCatalog
	}

	var requiredFields string
	switch spec.Type {
	case kusari.OutputCatalog:
		if spec.Vault != nil {
			errs.addf("spec.output.vault is set, and the built-in store takes no credentials: remove it")
		}
		return output.Destination{Type: kusari.OutputCatalog, Root: output.CatalogRoot}
	case kusari.OutputPVC:
		if spec.Vault != nil {
			errs.addf("spec.output.vault is set, and a PVC takes no credentials: remove it")
		}
		if spec.PVC != nil {
			return parsePVC(errs, spec.PVC)
		}
		requiredFields = "claimName"
	case kusari.OutputS3:
		if spec.S3 != nil {
			return parseS3(errs, spec.S3, parseVault(errs, spec.Vault))
		}
		requiredFields = "bucket, region and credentialsSecretName"
	case kusari.OutputOCI:
		if spec.OCI != nil {
			return parseOCI(errs, spec.OCI, parseVault(errs, spec.Vault))
		}
		requiredFields = "registry, repository and credentialsSecretName"
	default:
		errs.add("output.type", string(spec.Type), "that is not a type of output; use pvc, s3 or oci, or catalog")
		return output.Destination{}
	}

	advice := fmt.Sprintf("spec.output.%s is missing; add it, with %s", spec.Type, requiredFields)
	errs.add("output.type", string(spec.Type), advice)
	return output.Destination{}
}

func parsePVC(errs *fieldErrors, spec *kusari.PVCOutput) output.Destination {
	return output.Destination{
		Type:   kusari.OutputPVC,
		Root:   parseName(errs, "output.pvc.claimName", spec.ClaimName, "PersistentVolumeClaim"),
		Prefix: parsePrefix(errs, "output.pvc.pathPrefix", spec.PathPrefix),
	}
}

func parseS3(errs *fieldErrors, spec *kusari.S3Output, vault *kusari.VaultCredentials) output.Destination {
	sources := credentialSources{
		secretName:       spec.CredentialsSecretName,
		workloadIdentity: spec.UseWorkloadIdentity,
		vault:            vault != nil,
	}
	destination := output.Destination{
		Type:          kusari.OutputS3,
		Root:          strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(spec.Bucket), "s3://"), "/"),
		Prefix:        parsePrefix(errs, "output.s3.pathPrefix", spec.PathPrefix),
		Secret:        parseSecretName(errs, "output.s3", sources),
		Vault:         vault,
		CloudIdentity: spec.UseWorkloadIdentity,
		KMSKeyID:      strings.TrimSpace(spec.KMSKeyID),
		Region:        strings.TrimSpace(spec.Region),
		Endpoint:      parseEndpoint(errs, spec.Endpoint),
		PathStyle:     spec.ForcePathStyle,
	}

	if !isS3Name(destination.Root) {
		errs.add("output.s3.bucket", spec.Bucket,
			"that cannot name a bucket; give only its name, and put any path in pathPrefix")
	}
	if !isS3Name(destination.Region) {
		errs.add("output.s3.region", spec.Region, "that is not a region; give the bucket's, such as eu-west-1")
	}
	if destination.KMSKeyID != "" && !isKMSKeyID(destination.KMSKeyID) {
		errs.add("output.s3.kmsKeyId", spec.KMSKeyID,
			"that cannot name a key; give its ID, its ARN or an alias, such as alias/sboms")
	}
	return destination
}

// isS3Name checks the name of a bucket or a region. It is looser than Amazon's current rules, because old
// buckets and S3-compatible servers allow more.
func isS3Name(text string) bool {
	return len(text) <= maxS3NameBytes && s3NamePattern.MatchString(text)
}

func isKMSKeyID(text string) bool {
	return len(text) <= maxKMSKeyBytes && kmsKeyPattern.MatchString(text)
}

func parseEndpoint(errs *fieldErrors, text string) string {
	endpoint := strings.TrimRight(strings.TrimSpace(text), "/")
	if endpoint == "" {
		return ""
	}
	// This error does not quote the value, which may contain a password.
	if strings.ContainsAny(endpoint, "@?") {
		errs.addf("spec.output.s3.endpoint holds credentials or a query: remove that, and put the keys in the Secret")
		return ""
	}

	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	if !isHTTPURL(endpoint) {
		errs.add("output.s3.endpoint", text, "that is not a URL; write one such as https://s3.example:9000")
	}
	return endpoint
}

func isHTTPURL(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		return false
	}
	return parsed.Scheme == "http" || parsed.Scheme == "https"
}

func parseOCI(errs *fieldErrors, spec *kusari.OCIOutput, vault *kusari.VaultCredentials) output.Destination {
	registry := registries.Normalize(spec.Registry)
	switch {
	case strings.Contains(spec.Registry, "@"):
		// This error does not quote the value, which may contain a password.
		errs.addf("spec.output.oci.registry holds credentials: remove them, and put them in the Secret")
	case !registries.Valid(registry) && !registries.Valid(registry+":443"):
		errs.add("output.oci.registry", spec.Registry,
			"that is not a registry; give its host, such as registry.example:5000")
	}

	repository := strings.Trim(strings.TrimSpace(spec.Repository), "/")
	if _, err := imageref.Parse("registry.example/" + repository + ":tag"); err != nil {
		errs.add("output.oci.repository", spec.Repository,
			"that cannot name a repository; use lower case and no tag, as in team/sboms")
	}

	if spec.UseWorkloadIdentity && registries.CloudOf(registry) == "" {
		errs.add("output.oci.registry", registry,
			"useWorkloadIdentity is only for ECR, GCR, Artifact Registry and ACR; set credentialsSecretName instead")
	}
	sources := credentialSources{
		secretName:       spec.CredentialsSecretName,
		workloadIdentity: spec.UseWorkloadIdentity,
		vault:            vault != nil,
	}
	return output.Destination{
		Type:          kusari.OutputOCI,
		Root:          registry + "/" + repository,
		Secret:        parseSecretName(errs, "output.oci", sources),
		Vault:         vault,
		CloudIdentity: spec.UseWorkloadIdentity,
	}
}

// parseName checks the name of a Kubernetes object of the given kind.
func parseName(errs *fieldErrors, field, text, kind string) string {
	name := strings.TrimSpace(text)
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		const advice = "give only its name, with no namespace, in lower-case letters, digits, dots and dashes"
		errs.add(field, text, "that cannot name a "+kind+"; "+advice)
	}
	return name
}

// parsePrefix returns a clean relative path, without leading, trailing or repeated slashes.
func parsePrefix(errs *fieldErrors, field, text string) string {
	prefix := strings.TrimSpace(text)
	segments := strings.Split(prefix, "/")
	tooLong := func(segment string) bool { return len(segment) > maxSegmentBytes }
	switch {
	case slices.Contains(segments, ".."):
		errs.add(field, text, `".." could lead out of the output; name a directory inside it, such as team-a`)
	case strings.ContainsFunc(prefix, unicode.IsControl):
		errs.add(field, text, "it holds a control character; remove it")
	case len(text) > maxPrefixBytes || slices.ContainsFunc(segments, tooLong):
		errs.add(field, text, "it is too long; keep it to 512 bytes, and 255 between slashes")
	}
	return strings.TrimPrefix(path.Clean("/"+path.Join(segments...)), "/")
}
