package storefactory

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/storage/oci"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/storage/pvc"
	"github.com/stocktake-k8s/stocktake/internal/storage/s3"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

var (
	volume     = output.Destination{Type: kusari.OutputPVC, Root: "sboms"}
	bucket     = output.Destination{Type: kusari.OutputS3, Root: "sboms", Region: "east", Secret: "keys"}
	repository = output.Destination{Type: kusari.OutputOCI, Root: "reg.test/sboms", Secret: "keys"}
)

func vaultSecret(t *testing.T, fields string) VaultSecret {
	secret := VaultSecret{Path: "kv/up"}
	testenv.Check(t, json.Unmarshal([]byte(fields), &secret.Fields))
	return secret
}

func TestEachOutputTypeGetsItsStore(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_PROFILE", "")
	tests := []struct {
		name        string
		destination output.Destination
		credentials Credentials
		want        output.Store
	}{{
		name:        "a PVC",
		destination: volume,
		want:        pvc.Store(""),
	}, {
		name:        "a bucket with a Secret",
		destination: bucket,
		credentials: SecretData{"access-key-id": []byte("id"), "secret-access-key": []byte("key")},
		want:        &s3.Store{},
	}, {
		name:        "a repository with a Secret",
		destination: repository,
		credentials: SecretData{".dockerconfigjson": []byte(`{"auths":{}}`)},
		want:        &oci.Store{},
	}, {
		name:        "a repository with Vault",
		destination: repository,
		credentials: vaultSecret(t, `{"username":"me","password":"secret"}`),
		want:        &oci.Store{},
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := New(t.Context(), tt.destination, tt.credentials, Options{PVCDir: t.TempDir()})
			if err != nil || reflect.TypeOf(got) != reflect.TypeOf(tt.want) {
				t.Errorf("got %T and %v, want %T", got, err, tt.want)
			}
		})
	}
}

func TestAnErrorIsEitherAboutRegistryCredentialsOrAPermanentFailure(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	withIdentity := output.Destination{Type: kusari.OutputOCI, Root: "reg.test/sboms", CloudIdentity: true}

	tests := []struct {
		name        string
		destination output.Destination
		credentials Credentials

		wantCredentialsError bool
		wantCause            string
	}{{
		name:        "an unknown type",
		destination: output.Destination{Type: "ftp"},
		wantCause:   `"ftp" is not supported`,
	}, {
		name:        "a PVC without a directory",
		destination: volume,
		wantCause:   "the PVC sboms is not mounted",
	}, {
		name:        "a Secret without S3 keys",
		destination: bucket,
		credentials: SecretData{},
		wantCause:   "the Secret keys needs AWS_ACCESS_KEY_ID",
	}, {
		name:                 "a Secret without a Docker config",
		destination:          repository,
		credentials:          SecretData{},
		wantCredentialsError: true,
		wantCause:            "no key .dockerconfigjson",
	}, {
		name:                 "a Job without a Docker config",
		destination:          repository,
		credentials:          JobEnvironment{},
		wantCredentialsError: true,
		wantCause:            "reading the Secret keys",
	}, {
		name:                 "a Vault secret without a password",
		destination:          repository,
		credentials:          vaultSecret(t, `{"username":"me","password":1}`),
		wantCredentialsError: true,
		wantCause:            "output.vault.path is kv/up: it needs the fields username and password",
	}, {
		name:                 "workload identity for a registry outside the clouds",
		destination:          withIdentity,
		credentials:          SecretData{},
		wantCredentialsError: true,
		wantCause:            "workload identity gave no credentials",
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := New(t.Context(), tt.destination, tt.credentials, Options{})
			if err == nil || !strings.Contains(err.Error(), tt.wantCause) {
				t.Fatalf("got %v, want an error with %q", err, tt.wantCause)
			}

			_, isCredentialsError := errors.AsType[*CredentialsError](err)
			failure, isFailure := errors.AsType[*report.Failure](err)
			isPermanent := isFailure && failure.Permanent
			if isCredentialsError != tt.wantCredentialsError || isPermanent == tt.wantCredentialsError {
				t.Errorf("got %#v, want a CredentialsError: %t", err, tt.wantCredentialsError)
			}
		})
	}
}
