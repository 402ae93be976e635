package apiref

import (
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestATokenIsReusedUntilAMinuteBeforeItExpires(t *testing.T) {
	expiry := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	sign := func(claims jwt.RegisteredClaims) string {
		return testenv.Must(jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("key")))(t)
	}

	for _, tc := range []struct {
		name, token string
		want        time.Time
	}{
		{
			name:  "an expiry",
			token: sign(jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(expiry)}),
			want:  expiry.Add(-time.Minute),
		},
		{name: "no expiry", token: sign(jwt.RegisteredClaims{})},
		{name: "not a JWT", token: "opaque"},
	} {
		if got := refreshTime(tc.token); !got.Equal(tc.want) {
			t.Errorf("%s: the token is replaced at %v, want %v", tc.name, got, tc.want)
		}
	}
}
