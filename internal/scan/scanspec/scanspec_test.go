package scanspec

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const validSpec = `
target: {namespaces: [prod]}
schedule: {interval: 1h}
scanFormat: cyclonedx-json
output: {type: pvc, pvc: {claimName: sboms}}
`

// patchedSpec returns validSpec with a YAML patch merged into it.
func patchedSpec(t *testing.T, patch string) *kusari.NamespaceScanSpec {
	t.Helper()
	var spec kusari.NamespaceScanSpec
	testenv.Check(t, yaml.UnmarshalStrict([]byte(validSpec), &spec))
	testenv.Check(t, yaml.UnmarshalStrict([]byte(patch), &spec))
	return &spec
}

func mustParse(t *testing.T, patch string) *Spec {
	t.Helper()
	parsed, problem := Parse(patchedSpec(t, patch))
	if problem != nil {
		t.Fatalf("%s: %+v", patch, problem)
	}
	return parsed
}

func TestOnlyTheScannerFormatAndOutputChangeTheConfigHash(t *testing.T) {
	const prefix = "output: {pvc: {pathPrefix: team}}\n"
	base := mustParse(t, prefix).ConfigHash()
	// If a release hashed the same spec differently, an upgrade would rescan every image.
	if base != "c83e46a185dbf2d4" {
		t.Errorf("the hash has changed to %s", base)
	}

	tests := []struct {
		name, patch string
		wantChanged bool
	}{
		{name: "extra slashes in the prefix", patch: `output: {pvc: {pathPrefix: "/team//"}}`},
		{name: "schedule and target", patch: prefix + "schedule: {interval: 2h}\ntarget: {labelSelector: a=b}"},
		{name: "suspend and timeout", patch: prefix + "suspend: true\njob: {timeout: 1 day}"},
		{name: "scanner arguments", patch: prefix + `job: {scannerArgs: [--offline]}`, wantChanged: true},
		{name: "prefix", patch: `output: {pvc: {pathPrefix: other}}`, wantChanged: true},
		{name: "format", patch: prefix + `scanFormat: spdx-3-json`, wantChanged: true},
		{name: "scanner image", patch: prefix + `mikebomImage: "scanner:1"`, wantChanged: true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if changed := mustParse(t, tt.patch).ConfigHash() != base; changed != tt.wantChanged {
				t.Errorf("changed is %t, want %t", changed, tt.wantChanged)
			}
		})
	}
}

func TestAnOutputIsNormalized(t *testing.T) {
	tests := []struct {
		name, patch string
		want        output.Destination
	}{
		{
			name: "s3",
			patch: `output: {type: s3, s3: {bucket: "s3://b/", region: " r ", pathPrefix: /a/, ` +
				`endpoint: "s3.test/", credentialsSecretName: k}}`,
			want: output.Destination{
				Type:     kusari.OutputS3,
				Root:     "b",
				Region:   "r",
				Prefix:   "a",
				Endpoint: "https://s3.test",
				Secret:   "k",
			},
		},
		{
			name: "s3 that is already normalized",
			patch: `output: {type: s3, s3: {bucket: b, region: r, pathPrefix: a, ` +
				`endpoint: "https://s3.test", credentialsSecretName: k}}`,
			want: output.Destination{
				Type:     kusari.OutputS3,
				Root:     "b",
				Region:   "r",
				Prefix:   "a",
				Endpoint: "https://s3.test",
				Secret:   "k",
			},
		},
		{
			name: "oci",
			patch: `output: {type: oci, oci: {registry: "https://Reg.test:5000/", repository: /a/b/, ` +
				`credentialsSecretName: k}}`,
			want: output.Destination{Type: kusari.OutputOCI, Root: "reg.test:5000/a/b", Secret: "k"},
		},
		{
			name:  "oci that is already normalized",
			patch: `output: {type: oci, oci: {registry: "reg.test:5000", repository: a/b, credentialsSecretName: k}}`,
			want:  output.Destination{Type: kusari.OutputOCI, Root: "reg.test:5000/a/b", Secret: "k"},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if diff := cmp.Diff(tt.want, mustParse(t, tt.patch).Output); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestKindsAcceptPluralsGroupsAndAnyLetterCase(t *testing.T) {
	known := testenv.Must(podspec.Compile(nil))(t)
	target := mustParse(t, `target: {kinds: [Deployments, deployment, " pods", CronJob.batch]}`).Target

	pods, templates, problem := target.Kinds(known)
	if !pods || problem != nil {
		t.Errorf("pods is %t and the problem is %+v, want pods and no problem", pods, problem)
	}
	var resources []string
	for _, kind := range templates {
		resources = append(resources, kind.Resource.GroupResource().String())
	}
	if diff := cmp.Diff([]string{"deployments.apps", "cronjobs.batch"}, resources); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnUnknownKindIsNamedWithItsFix(t *testing.T) {
	known := testenv.Must(podspec.Compile(nil))(t)

	_, _, problem := mustParse(t, `target: {kinds: [Pod, Banana]}`).Target.Kinds(known)
	if problem == nil || problem.Reason != kusari.ReasonInvalidSpec {
		t.Fatalf("got %+v, want InvalidSpec", problem)
	}
	for _, want := range []string{`spec.target.kinds[1] is "Banana"`, "workloadMappings"} {
		if !strings.Contains(problem.Message, want) {
			t.Errorf("%q lacks %q", problem.Message, want)
		}
	}
}
