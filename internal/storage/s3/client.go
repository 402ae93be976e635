package s3

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// New returns the store for a destination. lookup returns the value for one of output.S3Keys.
func New(ctx context.Context, destination output.Destination, lookup func(key string) string) (*Store, error) {
	secret := readSecret(lookup)

	options := []func(*config.LoadOptions) error{config.WithRegion(destination.Region)}
	// With workload identity, the SDK finds the pod's role by itself.
	if !destination.CloudIdentity {
		if secret.accessKeyID == "" || secret.secretAccessKey == "" {
			return nil, missingKeysError(destination)
		}
		static := credentials.NewStaticCredentialsProvider(secret.accessKeyID, secret.secretAccessKey, secret.sessionToken)
		options = append(options, config.WithCredentialsProvider(static))
	}

	awsConfig, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonUploadFailed, "setting up the S3 client: %v", err)
	}
	keys, err := awsConfig.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, report.Permanent(stocktake.ReasonUploadFailed,
			"the pod has no AWS role; give its ServiceAccount one: %v", err)
	}

	client := s3.NewFromConfig(awsConfig, func(o *s3.Options) {
		if endpoint := cmp.Or(destination.Endpoint, secret.endpoint); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
		o.UsePathStyle = ptr.Deref(destination.PathStyle, o.BaseEndpoint != nil)
		// By default the SDK sends a checksum as an HTTP trailer, which many S3-compatible servers reject.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.DisableLogOutputChecksumValidationSkipped = true
	})
	return &Store{
		client:      client,
		destination: destination,
		secrets:     []string{keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken},
	}, nil
}

// secretValues are the settings in an output's Secret.
type secretValues struct {
	accessKeyID     string
	secretAccessKey string
	sessionToken    string
	endpoint        string
}

// readSecret accepts both the variable names of the AWS CLI and the keys of a GarageKey's Secret.
func readSecret(lookup func(key string) string) secretValues {
	either := func(preferred, fallback string) string {
		return strings.TrimSpace(cmp.Or(lookup(preferred), lookup(fallback)))
	}
	return secretValues{
		accessKeyID:     either("AWS_ACCESS_KEY_ID", "access-key-id"),
		secretAccessKey: either("AWS_SECRET_ACCESS_KEY", "secret-access-key"),
		sessionToken:    either("AWS_SESSION_TOKEN", "session-token"),
		endpoint:        cmp.Or(either("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"), strings.TrimSpace(lookup("endpoint"))),
	}
}

func missingKeysError(destination output.Destination) error {
	if vault := destination.Vault; vault != nil {
		return report.Permanent(stocktake.ReasonUploadFailed,
			"output.vault.path is %s: it needs the fields access_key and secret_key, or the keys of an S3 Secret",
			vault.Path)
	}
	return report.Permanent(stocktake.ReasonUploadFailed,
		"the Secret %s needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or access-key-id and secret-access-key",
		destination.Secret)
}
