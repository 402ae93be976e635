package matchapi

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
)

// tokenSubject has no dot, so its signature cannot be that of a Job's token, which is a JWT.
const tokenSubject = "stocktake matcher"

// SecretData returns the content of the matcher's Secret, which follows from that of the dispatcher's. It has the keys
// of a Job's Secret.
func SecretData(certificate, signingKey []byte) map[string][]byte {
	return map[string][]byte{catalogupload.CertificateKey: certificate, catalogupload.TokenKey: token(signingKey)}
}

// IsToken reports whether text is the matcher's token. The token is valid for as long as the signing key.
func IsToken(text string, signingKey []byte) bool {
	return len(signingKey) >= catalogupload.MinKeySize && hmac.Equal([]byte(text), token(signingKey))
}

func token(signingKey []byte) []byte {
	mac := hmac.New(sha256.New, signingKey)
	mac.Write([]byte(tokenSubject))
	return hex.AppendEncode(nil, mac.Sum(nil))
}
