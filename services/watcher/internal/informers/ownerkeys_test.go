package informers

import (
	"strings"
	"testing"
)

func TestWhereAWorkloadDeclaresItsOwner(t *testing.T) {
	const podTemplate = "template: {metadata: {annotations: {owner: pod}}, spec: {containers: [{image: app}]}}"
	tests := []struct{ name, kind, manifest, want string }{
		{name: "nowhere", manifest: "metadata: {labels: {app: web}}"},
		{name: "an earlier key wins", manifest: "metadata: {labels: {team: a}, annotations: {owner: b}}", want: "b"},
		{name: "a label wins", manifest: "metadata: {labels: {team: a}, annotations: {team: b}}", want: "a"},
		{name: "a blank is no owner", manifest: "metadata: {labels: {team: a}, annotations: {owner: ' '}}", want: "a"},
		{name: "the pod template", manifest: "spec: {" + podTemplate + "}", want: "pod"},
		{name: "the workload wins", manifest: "metadata: {labels: {team: a}}\nspec: {" + podTemplate + "}", want: "a"},
		{
			name:     "the Job template wins",
			kind:     "CronJob",
			manifest: "spec: {jobTemplate: {metadata: {labels: {team: job}}, spec: {" + podTemplate + "}}}",
			want:     "job",
		},
		{name: "it is one line", manifest: `metadata: {annotations: {owner: "a\n\eb"}}`, want: "a b"},
		{
			name:     "it is cut between characters",
			manifest: "metadata: {annotations: {owner: " + strings.Repeat("é", 1000) + "}}",
			want:     strings.Repeat("é", 62) + "...",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if tt.kind == "" {
				tt.kind = "Deployment"
			}
			got := parseWorkload(t, tt.kind, tt.manifest)
			if got.DeclaredOwner != tt.want || got.Annotations != nil {
				t.Errorf("got %q and the annotations %v, want %q and none", got.DeclaredOwner, got.Annotations, tt.want)
			}
		})
	}
}

func TestAnOwnerKeyMustBeAPossibleKey(t *testing.T) {
	for key, valid := range map[string]bool{"Example.com/Team": true, "team": true, "": false, "team=a": false} {
		if err := (OwnerKeys{"owner", key}).Validate(); (err == nil) != valid {
			t.Errorf("%q: got %v", key, err)
		}
	}
}
