package vault

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

func TestARoleAuthorizesOnlyTheServiceAccountsThatItBinds(t *testing.T) {
	tests := []struct {
		name   string
		change func(*authRole)
		// wantCause is empty if the ServiceAccount is authorized.
		wantCause string
	}{{
		name:   "exact names",
		change: func(*authRole) {},
	}, {
		name:   "a namespace glob",
		change: func(r *authRole) { r.Namespaces = []string{"pr*"} },
	}, {
		name:      "another ServiceAccount",
		change:    func(r *authRole) { r.ServiceAccounts = []string{"other"} },
		wantCause: "does not bind",
	}, {
		name:      "another namespace",
		change:    func(r *authRole) { r.Namespaces = []string{"other"} },
		wantCause: "does not bind",
	}, {
		name: "only a namespace selector",
		change: func(r *authRole) {
			r.Namespaces = nil
			r.NamespaceSelector = "{}"
		},
		wantCause: "is not supported",
	}, {
		name:   "a policy in upper case",
		change: func(r *authRole) { r.Policies = []string{"APP-SHOP"} },
	}, {
		name:      "another policy",
		change:    func(r *authRole) { r.Policies = []string{"other"} },
		wantCause: "token_policies",
	}, {
		name:   "a CIDR that contains the second address",
		change: func(r *authRole) { r.CIDRs = []string{"203.0.113.0/24", "2001:db8::/32"} },
	}, {
		name:   "a bare address",
		change: func(r *authRole) { r.CIDRs = []string{"192.0.2.7"} },
	}, {
		name:      "other CIDRs",
		change:    func(r *authRole) { r.CIDRs = []string{"192.0.2.8/29", "192.0.2.70", "2001:db9::/32"} },
		wantCause: "token_bound_cidrs",
	}, {
		name:      "a Unix socket as the only CIDR",
		change:    func(r *authRole) { r.CIDRs = []string{"/run/vault.sock"} },
		wantCause: "token_bound_cidrs",
	}}
	subject := Subject{Namespace: "prod", ServiceAccount: "shop", Addresses: []string{"192.0.2.7", "2001:db8::7"}}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			role := authRole{ServiceAccounts: []string{"shop"}, Namespaces: []string{"prod"}, Policies: []string{"app-shop"}}
			tc.change(&role)

			err := role.authorize("App-Shop", subject)
			if tc.wantCause == "" && err != nil {
				t.Errorf("got error %v, want none", err)
			}
			if tc.wantCause != "" && (!IsDenied(err) || !strings.Contains(err.Error(), tc.wantCause)) {
				t.Errorf("got error %v, want %q", err, tc.wantCause)
			}
		})
	}
}

// The server is a stand-in for a faulty Vault, or for a proxy in front of one.
func TestOnlyVaultsOwnAnswerIsADenial(t *testing.T) {
	tests := []struct {
		name       string
		status     int
		body       string
		wantDenied bool
	}{
		{"a deleted role", http.StatusNotFound, `{"errors":[]}`, true},
		{"a missing mount", http.StatusNotFound, `{"errors":["no handler for route"]}`, false},
		{"a proxy's empty 404", http.StatusNotFound, ``, false},
		{"a proxy's JSON 404", http.StatusNotFound, `{"message":"no route"}`, false},
		{"a proxy's JSON 200", http.StatusOK, `{"message":"maintenance"}`, false},
		{"a proxy's page", http.StatusOK, `<html>`, false},
		{"a sealed Vault", http.StatusServiceUnavailable, `{"errors":["Vault is sealed"]}`, false},
		{"an error without a message", http.StatusInternalServerError, `{"errors":[]}`, false},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(tc.status)
				_, _ = io.WriteString(w, tc.body)
			}))
			defer server.Close()
			options := Options{address: server.URL, authPath: "kubernetes", role: "a", recordMount: "a", recordPrefix: "a"}
			client := testenv.Must(New(options))(t)
			<-client.session
			client.session <- session{client: client.anonymous}

			err := client.Authorize(t.Context(), "app-shop", Subject{Namespace: "prod", ServiceAccount: "shop"})
			if err == nil || IsDenied(err) != tc.wantDenied {
				t.Errorf("got error %v, want one for which IsDenied is %t", err, tc.wantDenied)
			}
		})
	}
}
