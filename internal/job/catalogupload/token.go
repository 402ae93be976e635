// Package catalogupload is the protocol by which a Job sends its SBOM to the catalog, and uses the cache there.
//
// The dispatcher keeps a certificate and a signing key in a Secret. It gives each Job the certificate, and a token
// that is signed with the key. The catalog reads the same Secret to serve TLS and to verify tokens. SBOMs are stored
// under their checksums, so no upload can replace another.
package catalogupload

import (
	"errors"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// The keys of the dispatcher's Secret are SigningKey, and those of a kubernetes.io/tls Secret. A Job's Secret has
// TokenKey, CacheTokenKey and CertificateKey.
const (
	SigningKey     = "signing-key"
	TokenKey       = "token"
	CacheTokenKey  = "cache-token"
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

// CacheGrant is what a cache token allows: reading and writing one partition of the cache.
type CacheGrant struct {
	// Tenant is the namespace of a tenant's scan. It is empty for the partition that all other scans share.
	Tenant string `json:"tenant,omitempty"`
}

type claims struct {
	Grant
	jwt.RegisteredClaims
}

type cacheClaims struct {
	CacheGrant
	jwt.RegisteredClaims
}

// cachePurpose is appended to the signing key, so that neither kind of token passes for the other.
const cachePurpose = " cache"

// Sign returns a token for the grant.
func Sign(grant Grant, key []byte, expiresAt time.Time) (string, error) {
	return sign(claims{Grant: grant, RegisteredClaims: expiry(expiresAt)}, key, "")
}

// Verify returns a token's grant, unless the token has expired or was not signed with key.
func Verify(token string, key []byte) (Grant, error) {
	var parsed claims
	if err := verify(token, &parsed, key, ""); err != nil {
		return Grant{}, err
	}
	return parsed.Grant, nil
}

// SignCacheToken is Sign for the cache.
func SignCacheToken(grant CacheGrant, key []byte, expiresAt time.Time) (string, error) {
	return sign(cacheClaims{CacheGrant: grant, RegisteredClaims: expiry(expiresAt)}, key, cachePurpose)
}

// VerifyCacheToken is Verify for the cache.
func VerifyCacheToken(token string, key []byte) (CacheGrant, error) {
	var parsed cacheClaims
	if err := verify(token, &parsed, key, cachePurpose); err != nil {
		return CacheGrant{}, err
	}
	return parsed.CacheGrant, nil
}

func expiry(at time.Time) jwt.RegisteredClaims {
	return jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(at)}
}

func sign(content jwt.Claims, key []byte, purpose string) (string, error) {
	if len(key) < MinKeySize {
		return "", errShortKey
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, content).SignedString(slices.Concat(key, []byte(purpose)))
}

func verify(token string, content jwt.Claims, key []byte, purpose string) error {
	if len(key) < MinKeySize {
		return errShortKey
	}
	keyFor := func(*jwt.Token) (any, error) { return slices.Concat(key, []byte(purpose)), nil }
	_, err := jwt.ParseWithClaims(token, content, keyFor,
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired())
	return err
}
