package vault

import (
	"strings"
	"testing"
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
		name:      "another policy",
		change:    func(r *authRole) { r.Policies = []string{"other"} },
		wantCause: "token_policies",
	}}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			role := authRole{ServiceAccounts: []string{"shop"}, Namespaces: []string{"prod"}, Policies: []string{"app-shop"}}
			tc.change(&role)

			err := role.authorize("App-Shop", "prod", "shop")
			if tc.wantCause == "" && err != nil {
				t.Errorf("got error %v, want none", err)
			}
			if tc.wantCause != "" && (err == nil || !strings.Contains(err.Error(), tc.wantCause)) {
				t.Errorf("got error %v, want %q", err, tc.wantCause)
			}
		})
	}
}
