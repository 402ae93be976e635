package v1beta1

// KeySecretTemplate configures the Secret of a GarageKey.
//
// +kubebuilder:pruning:PreserveUnknownFields
type KeySecretTemplate struct {
	// The name of the Secret. The default is the name of this object.
	Name string `json:"name,omitempty"`
	// The key of the access key ID in the Secret. The default is `access-key-id`.
	AccessKeyIDKey string `json:"accessKeyIdKey,omitempty"`
	// The key of the secret access key in the Secret. The default is `secret-access-key`.
	SecretAccessKeyKey string `json:"secretAccessKeyKey,omitempty"`
	// The key of the S3 endpoint in the Secret. The default is `endpoint`.
	EndpointKey string `json:"endpointKey,omitempty"`
	// The key of the endpoint's host and port in the Secret. The default is `host`.
	HostKey string `json:"hostKey,omitempty"`
	// The key of the endpoint's scheme in the Secret. The default is `scheme`.
	SchemeKey string `json:"schemeKey,omitempty"`
	// If false, the Secret holds no endpoint, host or scheme. The default is true.
	IncludeEndpoint *bool `json:"includeEndpoint,omitempty"`
	// The key of the S3 region in the Secret. The default is `region`.
	RegionKey string `json:"regionKey,omitempty"`
	// If false, the Secret holds no region. The default is true.
	IncludeRegion *bool `json:"includeRegion,omitempty"`
	// If true, the Secret holds the bucket's name in S3. The key must then have exactly one entry in
	// `bucketPermissions`.
	IncludeBucketName bool `json:"includeBucketName,omitempty"`
	// The key of the bucket's name in the Secret, if it is included. The default is `bucket`.
	BucketNameKey string `json:"bucketNameKey,omitempty"`
	// If true, the Secret also holds the credentials as an AWS shared credentials file.
	IncludeCredentialsFile bool `json:"includeCredentialsFile,omitempty"`
	// The key of the credentials file in the Secret, if it is included. The default is `credentials`.
	CredentialsFileKey string `json:"credentialsFileKey,omitempty"`
	// The profile in the credentials file. The default is `default`.
	// +kubebuilder:validation:Pattern=`^[\w.-]+$`
	CredentialsFileProfile string `json:"credentialsFileProfile,omitempty"`
	// Labels to put on the Secret.
	Labels map[string]string `json:"labels,omitempty"`
	// Additional keys and values to write to the Secret.
	AdditionalData map[string]string `json:"additionalData,omitempty"`
}
