package scanspec

import (
	"fmt"
	"strings"
	"testing"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// password appears in some patches, and must not appear in any message.
const password = "hunter2"

type errorTest struct {
	patch string
	// want lists the parts that the message must contain: the field, its value and the fix.
	want []string
}

func runErrorTests(t *testing.T, wantReason string, tests []errorTest) {
	for _, tt := range tests {
		t.Run(fmt.Sprintf("%.80s", tt.patch), func(t *testing.T) {
			_, problem := Parse(patchedSpec(t, tt.patch))
			if problem == nil || problem.Reason != wantReason {
				t.Fatalf("got %+v, want the reason %s", problem, wantReason)
			}
			for _, part := range tt.want {
				if !strings.Contains(problem.Message, part) {
					t.Errorf("%q lacks %q", problem.Message, part)
				}
			}
			if strings.Contains(problem.Message, password) {
				t.Errorf("%q contains the password", problem.Message)
			}
		})
	}
}

func TestAnInvalidFieldIsNamedWithItsValueAndFix(t *testing.T) {
	runErrorTests(t, kusari.ReasonInvalidSpec, []errorTest{
		{patch: `target: {namespaces: []}`, want: []string{"spec.target", "set at least one"}},
		{
			patch: `target: {namespaces: [prod, "Team *"]}`,
			want:  []string{`spec.target.namespaces[1] is "Team *"`, "exact lower-case name"},
		},
		{
			patch: `target: {labelSelector: "a in b"}`,
			want:  []string{`spec.target.labelSelector is "a in b"`, "kubectl -l"},
		},
		{
			patch: `target: {namespaceSelector: "env==="}`,
			want:  []string{`spec.target.namespaceSelector is "env==="`, "kubectl -l"},
		},
		{
			patch: `target: {excludeImages: ["^nginx.+"]}`,
			want:  []string{`spec.target.excludeImages[0] is "^nginx.+"`, "registry.k8s.io/*"},
		},
		{
			patch: `schedule: {timeZone: Mars/Olympus}`,
			want:  []string{`spec.schedule.timeZone is "Mars/Olympus"`, "Europe/Berlin"},
		},
		{patch: `schedule: {timeZone: Local}`, want: []string{`spec.schedule.timeZone is "Local"`}},
		{patch: `job: {maxMemory: 512m}`, want: []string{`spec.job.maxMemory is "512m"`, "512Mi"}},
		{patch: `job: {maxMemory: "1e999999999"}`, want: []string{`spec.job.maxMemory is "1e999999999"`, "2Gi"}},
		{
			patch: `job: {resources: {limits: {gpu: 1}}}`,
			want:  []string{"spec.job.resources.limits.gpu", "cpu, memory"},
		},
		{
			patch: `job: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}`,
			want:  []string{`requests.cpu is "2"`, "limit of 1"},
		},
		{
			patch: `job: {timeout: soon, maxConcurrent: 0}`,
			want:  []string{`spec.job.timeout is "soon"`, "spec.job.maxConcurrent is 0"},
		},
		{
			patch: `job: {podLabels: {a: "b c", stocktake.dev/scan-uid: x}}`,
			want:  []string{`spec.job.podLabels.a is "b c"`, "reserved for Stocktake"},
		},
		{
			patch: `job: {tolerations: [{operator: In}]}`,
			want:  []string{`spec.job.tolerations[0].operator is "In"`, "Exists"},
		},
		{
			patch: `job: {scannerArgs: [--offline, --image=other]}`,
			want:  []string{`spec.job.scannerArgs[1] is "--image=other"`},
		},
		{patch: `schedule: {interval: "", timeZone: UTC}`, want: []string{"neither cron nor interval", "add cron"}},
		{patch: `schedule: {cron: "0 2 * * *"}`, want: []string{`"0 2 * * *"`, `"1h"`, "remove one"}},
		{patch: `schedule: {interval: 30s}`, want: []string{`spec.schedule.interval is "30s"`, "1m or more"}},
		{
			patch: `schedule: {interval: "", cron: "0 0 31 2 *"}`,
			want:  []string{`spec.schedule.cron is "0 0 31 2 *"`, "choose a day"},
		},
		{patch: `scanFormat: xml`, want: []string{`spec.scanFormat is "xml"`, "cyclonedx-json"}},
		{patch: `{scanFormat: xml, output: {pvc: null}}`, want: []string{"spec.scanFormat", "spec.output.pvc"}},
		{patch: `mikebomImage: ` + strings.Repeat("a", maxSpecBytes), want: []string{"split it"}},
	})
}

func TestAnInvalidOutputOrScannerImageIsBuildFailed(t *testing.T) {
	runErrorTests(t, kusari.ReasonBuildFailed, []errorTest{
		{
			patch: `output: {type: s3, s3: {credentialsSecretName: k, useWorkloadIdentity: true}}`,
			want:  []string{"useWorkloadIdentity is set too"},
		},
		{
			patch: `output: {type: oci, oci: {registry: reg.test, useWorkloadIdentity: true}}`,
			want:  []string{"only for ECR"},
		},
		{patch: `output: {vault: {role: r, path: p}}`, want: []string{"a PVC takes no credentials"}},
		{
			patch: `output: {type: s3, s3: {credentialsSecretName: k}, vault: {role: r, path: p}}`,
			want:  []string{"output.vault is set too"},
		},
		{
			patch: `output: {type: s3, s3: {useWorkloadIdentity: true}, vault: {role: r, path: p}}`,
			want:  []string{"are both set"},
		},
		{
			patch: `output: {type: s3, s3: {bucket: b, region: r}, vault: {role: a/b, path: a/..}}`,
			want:  []string{`vault.role is "a/b"`, `vault.path is "a/.."`, "aws/creds/sboms"},
		},
		{patch: `mikebomImage: "Not An Image"`, want: []string{`spec.mikebomImage is "Not An Image"`, "remove it"}},
		{patch: `output: {pvc: null}`, want: []string{"spec.output.pvc is missing", "claimName"}},
		{
			patch: `output: {pvc: {claimName: " "}}`,
			want:  []string{`spec.output.pvc.claimName is " "`, "give only its name"},
		},
		{
			patch: `output: {pvc: {pathPrefix: a/../../b}}`,
			want:  []string{`spec.output.pvc.pathPrefix is "a/../../b"`, "inside it"},
		},
		{patch: `output: {type: s3}`, want: []string{"spec.output.s3 is missing", "bucket"}},
		{
			patch: `output: {type: s3, s3: {bucket: b, region: r}}`,
			want:  []string{`spec.output.s3.credentialsSecretName is ""`, "give the name"},
		},
		{
			patch: `output: {type: s3, s3: {bucket: a/b, region: " ", endpoint: "ftp://x"}}`,
			want:  []string{`bucket is "a/b"`, `region is " "`, `endpoint is "ftp://x"`},
		},
		{
			patch: `output: {type: s3, s3: {endpoint: "me:hunter2@s3.test"}}`,
			want:  []string{"spec.output.s3.endpoint holds credentials"},
		},
		{
			patch: `output: {type: oci, oci: {registry: "me:hunter2@reg.test"}}`,
			want:  []string{"spec.output.oci.registry holds credentials"},
		},
		{
			patch: `output: {type: oci, oci: {registry: "", repository: "Team:1"}}`,
			want:  []string{`registry is ""`, `repository is "Team:1"`, "credentialsSecretName"},
		},
	})
}
