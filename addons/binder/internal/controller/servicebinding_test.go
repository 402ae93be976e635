package controller

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
)

func TestAPortIsMovedOutOfAGarageKeysHost(t *testing.T) {
	type values = collector.Values
	tests := []struct {
		name, kind  string
		given, want values
	}{
		{"a name", "GarageKey", values{"host": "s3.test:3900"}, values{"host": "s3.test", "port": "3900"}},
		{"an IPv6 address", "GarageKey", values{"host": "[::1]:3900"}, values{"host": "::1", "port": "3900"}},
		{"no port", "GarageKey", values{"host": "::1"}, values{"host": "::1"}},
		{"no host", "GarageKey", values{}, values{}},
		{"a port entry", "GarageKey", values{"host": "s3.test:1", "port": "2"}, values{"host": "s3.test", "port": "2"}},
		{"another kind", "Secret", values{"host": "db.test:5432"}, values{"host": "db.test:5432"}},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			service := newService("key", tc.given)
			service.Object.SetKind(tc.kind)
			got, err := buildFiles(v1.ServiceBindingSpec{}, service)
			if err != nil {
				t.Fatal(err)
			}
			delete(got, "type")
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("files (-want +got):\n%s", diff)
			}
		})
	}
}
