package scangrant

import (
	"testing"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestHowAGrantEntryMatchesAName(t *testing.T) {
	const (
		secret   = stocktake.GrantSecret
		endpoint = stocktake.GrantEndpoint
		scanner  = stocktake.GrantScannerImage
	)
	to := func(kind stocktake.GrantKind, name string) stocktake.GrantTo {
		return stocktake.GrantTo{Kind: kind, Name: name}
	}
	tests := []struct {
		name      string
		entry     stocktake.GrantTo
		requested string
		want      bool
	}{
		{name: "no name matches any name", entry: to(secret, ""), requested: "keys", want: true},
		{name: "the same name", entry: to(secret, "keys"), requested: "keys", want: true},
		{name: "a longer name", entry: to(secret, "keys"), requested: "keys-2"},
		{name: "a Secret's name is not a pattern", entry: to(secret, "*"), requested: "keys"},
		{name: "one Vault role is not every role", entry: to(stocktake.GrantVaultRole, "upload"), requested: ""},
		{name: "an endpoint as a URL", entry: to(endpoint, "https://S3.test:9000/"), requested: "s3.test:9000", want: true},
		{name: "an endpoint on another port", entry: to(endpoint, "s3.test"), requested: "s3.test:9000"},
		{name: "an endpoint in another domain", entry: to(endpoint, "s3.test"), requested: "s3.test.example"},
		{name: "a scanner pattern", entry: to(scanner, "reg.test/tools/*"), requested: "reg.test/tools/a:1", want: true},
		{name: "a scanner outside the pattern", entry: to(scanner, "reg.test/tools/*"), requested: "reg.test/mine:1"},
		{name: "an invalid scanner pattern", entry: to(scanner, "^.+$"), requested: "reg.test/mine:1"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := matchesName(&tt.entry, tt.requested); got != tt.want {
				t.Errorf("got %t, want %t", got, tt.want)
			}
		})
	}
}
