package v1alpha1

// OutputType is a kind of output for SBOMs.
//
// +kubebuilder:validation:Enum=pvc;s3;oci;catalog
type OutputType string

// The kinds of output.
const (
	OutputPVC OutputType = "pvc"
	OutputS3  OutputType = "s3"
	OutputOCI OutputType = "oci"
	// OutputCatalog is the built-in store on the catalog's PVC.
	OutputCatalog OutputType = "catalog"
)

// Output says where SBOMs are stored.
type Output struct {
	// The kind of output. Except for `catalog`, the field of the same name must be set. The others are ignored.
	Type OutputType `json:"type"`
	// Files on a PersistentVolumeClaim.
	PVC *PVCOutput `json:"pvc,omitempty"`
	// Objects in an S3 bucket.
	S3 *S3Output `json:"s3,omitempty"`
	// Artifacts in an OCI registry.
	OCI *OCIOutput `json:"oci,omitempty"`
	// The namespace of `credentialsSecretName`. `Installation`, the default, is the release namespace.
	// `ScanNamespace` is the scan's own.
	SecretsFrom SecretsFrom `json:"secretsFrom,omitempty"`
	// A Secret in the scan's namespace with read-only credentials for the output. A service binding gives it
	// to consumers. With `vault`, the catalog reads the SBOMs with it too.
	ConsumerSecretName string `json:"consumerSecretName,omitempty"`
	// Credentials from Vault, in place of `credentialsSecretName`. It needs the injector add-on.
	Vault *VaultCredentials `json:"vault,omitempty"`
}

// VaultCredentials says where in Vault an output's credentials are.
type VaultCredentials struct {
	// A role of Vault's Kubernetes auth method that binds the Jobs' ServiceAccount, and has a policy of the same name.
	Role string `json:"role"`
	// The path that is read, as Vault's API writes it, such as `aws/creds/sboms`, or `secret/data/sboms` in a
	// KV version 2 engine.
	Path string `json:"path"`
}

// SecretsFrom names the namespace of an output's Secret.
//
// +kubebuilder:validation:Enum=Installation;ScanNamespace
type SecretsFrom string

// The namespaces that an output's Secret can be in.
const (
	SecretsFromInstallation  SecretsFrom = "Installation"
	SecretsFromScanNamespace SecretsFrom = "ScanNamespace"
)

// PVCOutput stores SBOMs as files.
type PVCOutput struct {
	// An existing PersistentVolumeClaim in the release namespace.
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
