package v1alpha1

// OutputType is a kind of SBOM store.
//
// +kubebuilder:validation:Enum=pvc;s3;oci
type OutputType string

// The kinds of store.
const (
	OutputPVC OutputType = "pvc"
	OutputS3  OutputType = "s3"
	OutputOCI OutputType = "oci"
)

// Output says where SBOMs are stored.
type Output struct {
	// The kind of store. The block of the same name must be set; the others are not read.
	Type OutputType `json:"type"`
	// Files on a PersistentVolumeClaim.
	PVC *PVCOutput `json:"pvc,omitempty"`
	// Objects in an S3 bucket.
	S3 *S3Output `json:"s3,omitempty"`
	// Artifacts in an OCI registry.
	OCI *OCIOutput `json:"oci,omitempty"`
	// Where `credentialsSecretName` is: `Installation`, the default, or `ScanNamespace`.
	SecretsFrom SecretsFrom `json:"secretsFrom,omitempty"`
	// A Secret beside the scan with read-only credentials for the store, which a service binding
	// hands to consumers. With `vault`, the catalog reads the SBOMs with it too.
	ConsumerSecretName string `json:"consumerSecretName,omitempty"`
	// Credentials from Vault, in place of `credentialsSecretName`. It needs the injector add-on.
	Vault *VaultCredentials `json:"vault,omitempty"`
}

// VaultCredentials says where in Vault a store's credentials are.
type VaultCredentials struct {
	// A role of Vault's Kubernetes auth method that binds the Jobs' ServiceAccount, and has a policy of the same name.
	Role string `json:"role"`
	// The path that is read, as Vault's API spells it: `aws/creds/sboms`, or `secret/data/sboms` in a KV version 2.
	Path string `json:"path"`
}

// SecretsFrom names the namespace of an output's Secret.
//
// +kubebuilder:validation:Enum=Installation;ScanNamespace
type SecretsFrom string

// The places for an output's Secret.
const (
	SecretsFromInstallation  SecretsFrom = "Installation"
	SecretsFromScanNamespace SecretsFrom = "ScanNamespace"
)

// PVCOutput stores SBOMs as files.
type PVCOutput struct {
	// An existing claim in the installation's namespace.
	ClaimName string `json:"claimName"`
	// A directory below the volume's root.
	PathPrefix string `json:"pathPrefix,omitempty"`
}

// S3Output stores SBOMs as objects.
type S3Output struct {
	// An existing bucket.
	Bucket string `json:"bucket"`
	// The bucket's region.
	Region string `json:"region"`
	// A Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, or `access-key-id` and
	// `secret-access-key`.
	CredentialsSecretName string `json:"credentialsSecretName,omitempty"`
	// A prefix for the objects' keys.
	PathPrefix string `json:"pathPrefix,omitempty"`
	// The URL of an S3-compatible store. The default is Amazon S3.
	Endpoint string `json:"endpoint,omitempty"`
	// Whether the bucket is named in the URL's path instead of its host. The default is true with
	// an `endpoint`, and false without.
	ForcePathStyle *bool `json:"forcePathStyle,omitempty"`
	// The KMS key that encrypts each object, by ID, alias or ARN.
	KMSKeyID string `json:"kmsKeyId,omitempty"`
	// Uses the AWS role of the Job's ServiceAccount, in place of `credentialsSecretName`.
	UseWorkloadIdentity bool `json:"useWorkloadIdentity,omitempty"`
}

// OCIOutput stores SBOMs as tagged artifacts.
type OCIOutput struct {
	// The registry's host, with its port if it has one.
	Registry string `json:"registry"`
	// The repository within the registry.
	Repository string `json:"repository"`
	// A `kubernetes.io/dockerconfigjson` Secret.
	CredentialsSecretName string `json:"credentialsSecretName,omitempty"`
	// Uses the cloud identity of the Job's ServiceAccount, in place of `credentialsSecretName`. The
	// registry must be one of ECR, GCR, Artifact Registry or ACR.
	UseWorkloadIdentity bool `json:"useWorkloadIdentity,omitempty"`
}
