// Package catalogupload is the protocol by which a Job sends its SBOM to the catalog.
//
// The dispatcher keeps a certificate and a signing key in a Secret. It gives each Job the certificate, and a token
// that is signed with the key. The catalog reads the same Secret to serve TLS and to verify tokens. SBOMs are stored
// under their checksums, so no upload can replace another.
package catalogupload

import (
	"errors"
	"time"

	"github.com/golang-jwt/jwt/v5"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// The keys of the dispatcher's Secret are SigningKey, and those of a kubernetes.io/tls Secret. A Job's Secret has
// TokenKey and CertificateKey.
const (
	SigningKey     = "signing-key"
	TokenKey       = "token"
	CertificateKey = "ca.crt"
)

// ServerName is the name in the catalog's certificate, whatever address the catalog is reached at.
const ServerName = "stocktake-catalog"

// MinKeySize is the shortest signing key that is accepted, in bytes.
const MinKeySize = 16

var errShortKey = errors.New("the key for signing upload tokens is missing or too short")

// Grant is what a token allows: storing the result of one Job.
type Grant struct {
	Job string `json:"job"`
	// Scan is the Job's NamespaceScan, as namespace/name.
	Scan   string            `json:"scan"`
	Format kusari.ScanFormat `json:"format"`
	// Previous is the checksum of the image's previous SBOM, which the Job may ask about.
	Previous string `json:"previous,omitempty"`
	// Check is true if the Job may upload only Previous.
	Check bool `json:"check,omitempty"`
}

type claims struct {
	Grant
	jwt.RegisteredClaims
}

// Sign returns a token for the grant.
func Sign(grant Grant, key []byte, expiresAt time.Time) (string, error) {
	if len(key) < MinKeySize {
		return "", errShortKey
	}
	expiry := jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(expiresAt)}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{Grant: grant, RegisteredClaims: expiry}).SignedString(key)
}

// Verify returns a token's grant, unless the token has expired or was not signed with key.
func Verify(token string, key []byte) (Grant, error) {
	if len(key) < MinKeySize {
		return Grant{}, errShortKey
	}
	var parsed claims
	_, err := jwt.ParseWithClaims(token, &parsed, func(*jwt.Token) (any, error) { return key, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	if err != nil {
		return Grant{}, err
	}
	return parsed.Grant, nil
}
