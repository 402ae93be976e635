package binder

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// The binder's unit tests cover the mistakes that can be detected without an API server.
func TestAnInvalidRequestReportsItsCauseAndChangesNoWorkload(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	web := f.addDeployment("web", "")
	strict := f.add("another.group.dev/v1alpha1", "Strict", "web", "spec: {secret: original}")
	strictBefore := f.snapshot(strict)

	const selectsWeb = "applicationSelector: {resourceRef: web}, "
	withInjection := func(fields string) string {
		return selectsWeb + requestUsesDB + ", secretInjection: [{resources: [deployments.apps/v1], " + fields + "}]"
	}
	withService := func(fields string) string { return selectsWeb + "backingServiceSelectors: [{" + fields + "}]" }
	withSelector := func(fields string) string { return requestUsesDB + ", applicationSelector: {" + fields + "}" }

	tests := []struct {
		// name is also the name of the request, and so of its Secret.
		name       string
		spec       string
		wantReason string
		wantCause  string
	}{{
		name:       "missing-containers",
		spec:       withInjection("type: PodSpecSlice, path: .spec.nothing.containers"),
		wantReason: "PathNotFound",
		wantCause:  ".spec.nothing.containers",
	}, {
		name:       "field-not-in-built-in-schema",
		spec:       withInjection("type: SecretPath, path: .spec.secretName"),
		wantReason: "KubernetesRefused",
		wantCause:  "spec.secretName",
	}, {
		name:       "field-not-in-crd-schema",
		spec:       withSelector("resource: Strict, resourceRef: web, bindingSecretPath: spec.secrte"),
		wantReason: "KubernetesRefused",
		wantCause:  "spec.secrte",
	}, {
		name:       "unknown-service-kind",
		spec:       withService("kind: Nothing, resourceRef: db"),
		wantReason: "UnknownKind",
		wantCause:  "Nothing",
	}, {
		name:       "cluster-scoped-service",
		spec:       withService("kind: Node, resourceRef: db"),
		wantReason: "UnknownKind",
		wantCause:  "Node",
	}, {
		name:       "missing-service",
		spec:       withService("kind: Secret, resourceRef: absent"),
		wantReason: "ServiceNotFound",
		wantCause:  "absent",
	}, {
		name:       "service-name-is-a-path",
		spec:       withService("kind: Secret, resourceRef: ../default/secrets/db"),
		wantReason: "InvalidSpec",
		wantCause:  "not a valid name",
	}, {
		name:       "binder-lacks-permission",
		spec:       withService("kind: ServiceAccount, resourceRef: default"),
		wantReason: "KubernetesRefused",
		wantCause:  "servicebinding.io/controller",
	}, {
		name:       "unknown-spec-field",
		spec:       withService("kind: Secret, resourceRef: db, id: a"),
		wantReason: "InvalidSpec",
		wantCause:  "spec.backingServiceSelectors[0].id",
	}, {
		name:       "job",
		spec:       withSelector("group: batch, resource: jobs, resourceRef: web"),
		wantReason: "InvalidSpec",
		wantCause:  "CronJob",
	}, {
		name:       "unknown-workload-kind",
		spec:       withSelector("resource: widgets, resourceRef: web"),
		wantReason: "UnknownKind",
		wantCause:  "widgets",
	}, {
		name:       "db",
		spec:       selectsWeb + requestUsesDB,
		wantReason: "NameTaken",
		wantCause:  "Secret db",
	}}
	for _, tc := range tests {
		f.awaitNotReady(f.addRequest(tc.name, tc.spec), tc.wantReason, tc.wantCause)
	}

	f.refresh(web)
	if web.GetGeneration() != 1 {
		t.Errorf("the Deployment was changed: %v", web)
	}
	testenv.Check(t, diffError("custom workload", strictBefore, f.snapshot(strict)))
}
