package scanspec

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// edited returns a valid spec with a YAML fragment laid over it.
func edited(t *testing.T, fragment string) *kusari.NamespaceScanSpec {
	t.Helper()
	var spec kusari.NamespaceScanSpec
	const valid = `{target: {namespaces: [prod]}, schedule: {interval: 1h}, scanFormat: cyclonedx-json, output: {type: pvc, pvc: {claimName: sboms}}}`
	testenv.Check(t, yaml.UnmarshalStrict([]byte(valid), &spec))
	testenv.Check(t, yaml.UnmarshalStrict([]byte(fragment), &spec))
	return &spec
}

func plan(t *testing.T, fragment string) *Plan {
	t.Helper()
	plan, problem := Parse(edited(t, fragment))
	if problem != nil {
		t.Fatalf("%s: %+v", fragment, problem)
	}
	return plan
}

func TestAMistakeIsNamedWithItsValueAndFix(t *testing.T) {
	const invalid, unbuildable = kusari.ReasonInvalidSpec, kusari.ReasonBuildFailed
	for fragment, want := range map[string][]string{
		`target: {namespaces: []}`:                                                       {invalid, "spec.target", "set at least one"},
		`target: {namespaces: [prod, "Team *"]}`:                                         {invalid, `spec.target.namespaces[1] is "Team *"`, "exact lower-case name"},
		`target: {labelSelector: "a in b"}`:                                              {invalid, `spec.target.labelSelector is "a in b"`, "kubectl -l"},
		`target: {namespaceSelector: "env==="}`:                                          {invalid, `spec.target.namespaceSelector is "env==="`, "kubectl -l"},
		`target: {excludeImages: ["^nginx.+"]}`:                                          {invalid, `spec.target.excludeImages[0] is "^nginx.+"`, "registry.k8s.io/*"},
		`schedule: {timeZone: Mars/Olympus}`:                                             {invalid, `spec.schedule.timeZone is "Mars/Olympus"`, "Europe/Berlin"},
		`schedule: {timeZone: Local}`:                                                    {invalid, `spec.schedule.timeZone is "Local"`},
		`job: {maxMemory: 512m}`:                                                         {invalid, `spec.job.maxMemory is "512m"`, "512Mi"},
		`job: {maxMemory: "1e999999999"}`:                                                {invalid, `spec.job.maxMemory is "1e999999999"`, "2Gi"},
		`job: {resources: {limits: {gpu: 1}}}`:                                           {invalid, "spec.job.resources.limits.gpu", "cpu, memory"},
		`job: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}`:                       {invalid, `requests.cpu is "2"`, "limit of 1"},
		`job: {timeout: soon, maxConcurrent: 0}`:                                         {invalid, `spec.job.timeout is "soon"`, "spec.job.maxConcurrent is 0"},
		`job: {podLabels: {a: "b c", stocktake.dev/scan-uid: x}}`:                        {invalid, `spec.job.podLabels.a is "b c"`, "Stocktake's own"},
		`job: {tolerations: [{operator: In}]}`:                                           {invalid, `spec.job.tolerations[0].operator is "In"`, "Exists"},
		`job: {scannerArgs: [--offline, --image=other]}`:                                 {invalid, `spec.job.scannerArgs[1] is "--image=other"`},
		`output: {type: s3, s3: {credentialsSecretName: k, useWorkloadIdentity: true}}`:  {unbuildable, "useWorkloadIdentity is set too"},
		`output: {type: oci, oci: {registry: reg.test, useWorkloadIdentity: true}}`:      {unbuildable, "only for ECR"},
		`output: {vault: {role: r, path: p}}`:                                            {unbuildable, "a claim takes no credentials"},
		`output: {type: s3, s3: {credentialsSecretName: k}, vault: {role: r, path: p}}`:  {unbuildable, "output.vault is set too"},
		`output: {type: s3, s3: {useWorkloadIdentity: true}, vault: {role: r, path: p}}`: {unbuildable, "are both set"},
		`output: {type: s3, s3: {bucket: b, region: r}, vault: {role: a/b, path: a/..}}`: {unbuildable, `vault.role is "a/b"`, `vault.path is "a/.."`, "aws/creds/sboms"},
		`schedule: {interval: ""}`:                                                       {invalid, "neither cron nor interval", "set one"},
		`schedule: {cron: "0 2 * * *"}`:                                                  {invalid, `"0 2 * * *"`, `"1h"`, "remove one"},
		`schedule: {interval: 30s}`:                                                      {invalid, `spec.schedule.interval is "30s"`, "1m or more"},
		`schedule: {interval: "", cron: "0 0 31 2 *"}`:                                   {invalid, `spec.schedule.cron is "0 0 31 2 *"`, "choose a day"},
		`scanFormat: xml`:                                                                {invalid, `spec.scanFormat is "xml"`, "cyclonedx-json"},
		`mikebomImage: "Not An Image"`:                                                   {unbuildable, `spec.mikebomImage is "Not An Image"`, "remove it"},
		`output: {pvc: null}`:                                                            {unbuildable, "spec.output.pvc is missing", "claimName"},
		`output: {pvc: {claimName: " "}}`:                                                {unbuildable, `spec.output.pvc.claimName is " "`, "give only its name"},
		`output: {pvc: {pathPrefix: a/../../b}}`:                                         {unbuildable, `spec.output.pvc.pathPrefix is "a/../../b"`, "inside it"},
		`output: {type: s3}`:                                                             {unbuildable, "spec.output.s3 is missing", "bucket"},
		`output: {type: s3, s3: {bucket: b, region: r}}`:                                 {unbuildable, `spec.output.s3.credentialsSecretName is ""`, "give the name"},
		`output: {type: s3, s3: {bucket: a/b, region: " ", endpoint: "ftp://x"}}`:        {unbuildable, `bucket is "a/b"`, `region is " "`, `endpoint is "ftp://x"`},
		`output: {type: s3, s3: {endpoint: "me:hunter2@s3.test"}}`:                       {unbuildable, "spec.output.s3.endpoint holds a login"},
		`output: {type: oci, oci: {registry: "me:hunter2@reg.test"}}`:                    {unbuildable, "spec.output.oci.registry holds a login"},
		`output: {type: oci, oci: {registry: "", repository: "Team:1"}}`:                 {unbuildable, `registry is ""`, `repository is "Team:1"`, "credentialsSecretName"},
		`{scanFormat: xml, output: {pvc: null}}`:                                         {invalid, "spec.scanFormat", "spec.output.pvc"},
		`mikebomImage: ` + strings.Repeat("a", maxSize):                                  {invalid, "split it"},
	} {
		_, problem := Parse(edited(t, fragment))
		if problem == nil {
			t.Errorf("%.80s was accepted", fragment)
			continue
		}
		for _, part := range want {
			if got := problem.Reason + " " + problem.Message; !strings.Contains(got, part) || strings.Contains(got, "hunter2") {
				t.Errorf("%.80s: %q lacks %q", fragment, got, part)
			}
		}
	}
}

func TestOnlyTheScannerFormatAndOutputStartANewRun(t *testing.T) {
	base := plan(t, `output: {pvc: {pathPrefix: team}}`).ConfigHash()
	for fragment, same := range map[string]bool{
		`output: {pvc: {pathPrefix: "/team//"}}`:                                                      true,
		`{output: {pvc: {pathPrefix: team}}, schedule: {interval: 2h}, target: {labelSelector: a=b}}`: true,
		`{output: {pvc: {pathPrefix: team}}, suspend: true, job: {timeout: 1 day}}`:                   true,
		`{output: {pvc: {pathPrefix: team}}, job: {scannerArgs: [--offline]}}`:                        false,
		`output: {pvc: {pathPrefix: other}}`:                                                          false,
		`{output: {pvc: {pathPrefix: team}}, scanFormat: spdx-3-json}`:                                false,
		`{output: {pvc: {pathPrefix: team}}, mikebomImage: "scanner:1"}`:                              false,
	} {
		if got := plan(t, fragment).ConfigHash() == base; got != same {
			t.Errorf("%s: the same hash is %t", fragment, got)
		}
	}
	// A release that hashed the same spec otherwise would rescan everything.
	if base != "c83e46a185dbf2d4" {
		t.Errorf("the hash has changed to %s", base)
	}
}

func TestWhatIsUnambiguousGivesTheCleanResult(t *testing.T) {
	for typed, clean := range map[string]string{
		`output: {type: s3, s3: {bucket: "s3://b/", region: " r ", pathPrefix: /a/, endpoint: "s3.test/", credentialsSecretName: k}}`://
		`output: {type: s3, s3: {bucket: b, region: r, pathPrefix: a, endpoint: "https://s3.test", credentialsSecretName: k}}`,
		`output: {type: oci, oci: {registry: "https://Reg.test:5000/", repository: /a/b/, credentialsSecretName: k}}`://
		`output: {type: oci, oci: {registry: "reg.test:5000", repository: a/b, credentialsSecretName: k}}`,
	} {
		if got, want := plan(t, typed).Output, plan(t, clean).Output; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestKindsAreReadAsPeopleTypeThem(t *testing.T) {
	known := testenv.Must(podspec.Compile(nil))(t)
	pods, templates, problem := plan(t, `target: {kinds: [Deployments, deployment, " pods", CronJob.batch]}`).Target.Kinds(known)
	if !pods || templates.String() != "deployments.apps, cronjobs.batch" || problem != nil {
		t.Errorf("got %t, %s, %+v", pods, templates, problem)
	}
	_, _, problem = plan(t, `target: {kinds: [Pod, Banana]}`).Target.Kinds(known)
	if problem == nil || problem.Reason != kusari.ReasonInvalidSpec || !strings.Contains(problem.Message, `spec.target.kinds[1] is "Banana"`) {
		t.Errorf("got %+v", problem)
	}
}
