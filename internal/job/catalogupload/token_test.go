package catalogupload

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestOnlyACurrentTokenThatTheKeySignedIsAccepted(t *testing.T) {
	key, later := []byte("0123456789abcdef"), time.Now().Add(time.Hour)
	grant := Grant{Job: "job", Scan: "team/scan", Format: kusari.FormatSPDX3, Previous: "sha256:a", Check: true}
	valid := testenv.Must(Sign(grant, key, later))(t)
	if got := testenv.Must(Verify(valid, key))(t); got != grant {
		t.Errorf("got %+v, want %+v", got, grant)
	}

	signed := func(method jwt.SigningMethod, key any, expiry *jwt.NumericDate) string {
		content := claims{Grant: grant, RegisteredClaims: jwt.RegisteredClaims{ExpiresAt: expiry}}
		return testenv.Must(jwt.NewWithClaims(method, content).SignedString(key))(t)
	}
	edited := strings.Split(testenv.Must(Sign(Grant{Job: "another"}, key, later))(t), ".")
	edited[2] = strings.Split(valid, ".")[2]

	for name, token := range map[string]string{
		"empty":          "",
		"expired":        testenv.Must(Sign(grant, key, time.Now().Add(-time.Hour)))(t),
		"another key":    testenv.Must(Sign(grant, []byte("fedcba9876543210"), later))(t),
		"another grant":  strings.Join(edited, "."),
		"no expiry":      signed(jwt.SigningMethodHS256, key, nil),
		"another method": signed(jwt.SigningMethodHS512, key, jwt.NewNumericDate(later)),
		"no signature":   signed(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, jwt.NewNumericDate(later)),
	} {
		if got, err := Verify(token, key); err == nil {
			t.Errorf("%s: got %+v, want an error", name, got)
		}
	}

	short := key[:MinKeySize-1]
	_, signErr := Sign(grant, short, later)
	_, verifyErr := Verify(signed(jwt.SigningMethodHS256, short, jwt.NewNumericDate(later)), short)
	if signErr == nil || verifyErr == nil {
		t.Errorf("a short key: got %v and %v, want errors", signErr, verifyErr)
	}
}
