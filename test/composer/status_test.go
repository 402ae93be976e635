package composer

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// statusField is an entry of a statusDataTemplate. resultType may be empty.
type statusField struct{ path, resultType, jq string }

// statusDataTemplate returns the part of a definition's spec that projects the fields.
func statusDataTemplate(fields ...statusField) string {
	var entries []string
	for _, field := range fields {
		entry := fmt.Sprintf("forPath: %s, expression: %q", field.path, "${ "+field.jq+" }")
		if field.resultType != "" {
			entry += ", type: " + field.resultType
		}
		entries = append(entries, "{"+entry+"}")
	}
	return "statusDataTemplate: [" + strings.Join(entries, ", ") + "]"
}

func TestEverySourceIsProjectedAndAFailureAffectsOnlyItsField(t *testing.T) {
	t.Parallel()
	fields := []statusField{
		{path: "about.name", resultType: "string", jq: ".self.metadata.name"},
		{path: "about.release", jq: `"\(.helm.name) \(.helm.version) \(.helm.revision) \(.helm.status)"`},
		{path: "generation", resultType: "integer", jq: ".status.observedGeneration"},
		{path: "number", jq: ".spec.greeting | tonumber"},
		{path: "note", jq: `.managed[] | select(.kind == "ConfigMap") | .metadata.annotations.note`},
		{path: "hasSecretData", jq: `.managed[] | select(.kind == "Secret") | has("data")`},
	}
	f := newReadyFixture(t, secretChart, statusDataTemplate(fields...))
	one := f.addInstance("one", `greeting: "7"`)
	f.AwaitCondition(t, one, "StatusProjected", "Projected", "")

	f.Annotate(t, f.configMap("one"), "note", "from outside")
	f.awaitValue(one, "status.note", "from outside")
	f.awaitValue(one, "status.about", "{name: one, release: one 1.0.0 1 deployed}")
	f.awaitValue(one, "status.generation", "1")
	f.awaitValue(one, "status.number", "7")
	f.awaitValue(one, "status.hasSecretData", "false")

	// One field now exhausts the jq worker's memory, and "number" fails on the new greeting.
	huge := statusField{path: "huge", jq: `reduce range(60) as $i ("x"; . + .)`}
	f.updateDefinition(statusDataTemplate(append(fields, huge)...))
	f.patchSpec(one, "greeting: seven")
	f.AwaitCondition(t, one, "StatusProjected", "Degraded", "huge: the expression exceeded its limit")
	f.awaitReady(one)
	f.awaitValue(one, "status.huge", "null")
	f.awaitValue(one, "status.about.release", "one 1.0.0 2 deployed")
	f.awaitValue(one, "status.number", "7")

	// A field that is removed from the definition is removed from the status.
	f.updateDefinition("statusDataTemplate: [{forPath: plain, expression: just text}]")
	f.awaitValue(one, "status.plain", "just text")
	f.awaitValue(one, "status.about", "null")
}

const serviceAccountToken = "service-account-token"

// fakeKrateo stands in for Krateo's authn and snowplow servers.
type fakeKrateo struct {
	logins, calls atomic.Int64
	// tokenLifetime holds a time.Duration.
	tokenLifetime atomic.Int64
	// While revoked is true, authn responds with 403 and snowplow with 401.
	revoked atomic.Bool
}

func base64URL(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }

// login issues a JWT whose signature is the number of the login.
func (k *fakeKrateo) login(w http.ResponseWriter, r *http.Request) {
	if k.revoked.Load() {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	if r.Method != http.MethodPost || r.Header.Get("Authorization") != "Bearer "+serviceAccountToken {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}

	expiry := time.Now().Add(time.Duration(k.tokenLifetime.Load()))
	header := base64URL(`{"alg":"HS256"}`)
	claims := base64URL(fmt.Sprintf(`{"exp":%d}`, expiry.Unix()))
	signature := base64URL(fmt.Sprint(k.logins.Add(1)))
	_, _ = fmt.Fprintf(w, `{"accessToken":"%s.%s.%s"}`, header, claims, signature)
}

// call accepts only the newest token, and echoes the request in the RESTAction's status.
func (k *fakeKrateo) call(w http.ResponseWriter, r *http.Request) {
	newestSignature := base64URL(fmt.Sprint(k.logins.Load()))
	if k.revoked.Load() || !strings.HasSuffix(r.Header.Get("Authorization"), "."+newestSignature) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	k.calls.Add(1)
	echoRESTAction(w, r)
}

func echoRESTAction(w http.ResponseWriter, r *http.Request) {
	action := fmt.Sprintf(`{"apiVersion":%q,"resource":%q,"namespace":%q,"name":%q}`,
		r.FormValue("apiVersion"), r.FormValue("resource"), r.FormValue("namespace"), r.FormValue("name"))
	_, _ = fmt.Fprintf(w, `{"status":{"action":%s,"extras":%s}}`, action, r.FormValue("extras"))
}

func awaitIncrease(t *testing.T, counter *atomic.Int64, increase int64) {
	t.Helper()
	want := counter.Load() + increase
	testenv.Eventually(t, func() error {
		if got := counter.Load(); got < want {
			return fmt.Errorf("the count is %d, want at least %d", got, want)
		}
		return nil
	})
}

func TestAnAPIRefIsPolledAndItsOutageAffectsOnlyTheFieldsThatReadIt(t *testing.T) {
	t.Parallel()
	var krateo fakeKrateo
	krateo.tokenLifetime.Store(int64(time.Hour))
	serve("/serviceaccount/login", krateo.login)
	serve("/call", krateo.call)
	testenv.Check(t, os.WriteFile(tokenFile(), []byte(serviceAccountToken+"\n"), 0o600))

	const apiRef = `apiRef: {name: health, namespace: krateo, extras: {region: "a&b", compositionName: static}}`
	f := newReadyFixture(t, basicChart, apiRef+", "+statusDataTemplate(
		statusField{path: "action", jq: ".api.action"},
		statusField{path: "extras", jq: ".api.extras"},
		statusField{path: "greeting", jq: ".spec.greeting"}))
	one := f.addInstance("one", "greeting: first")

	extras := fmt.Sprintf(`{compositionId: %q, compositionName: one, compositionNamespace: %s, region: "a&b"}`,
		one.GetUID(), f.namespace)
	f.awaitValue(one, "status.extras", extras)
	f.awaitValue(one, "status.action",
		"{apiVersion: templates.krateo.io/v1, resource: restactions, namespace: krateo, name: health}")
	awaitIncrease(t, &krateo.calls, 2)
	f.expectEqual("number of logins", int64(1), krateo.logins.Load())

	krateo.revoked.Store(true)
	f.AwaitCondition(t, one, "StatusProjected", "Degraded", "logging in to authn: the server returned 403")
	f.patchSpec(one, "greeting: second")
	f.awaitReady(one)
	f.awaitValue(one, "status.greeting", "second")
	f.awaitValue(one, "status.extras", extras)

	// A token that expires within a minute is replaced before every call.
	krateo.tokenLifetime.Store(int64(30 * time.Second))
	krateo.revoked.Store(false)
	f.AwaitCondition(t, one, "StatusProjected", "Projected", "")
	awaitIncrease(t, &krateo.logins, 2)
}

func TestEnvironmentVariablesProvideADefaultProjection(t *testing.T) {
	serveFile("/serviceaccount/login", []byte(`{"accessToken":"opaque"}`))
	serve("/call", echoRESTAction)
	testenv.Check(t, os.WriteFile(tokenFile(), nil, 0o600))

	original := cluster.Services["composer"]
	testenv.Check(t, original.Stop())
	withDefaults := original.With(
		`COMPOSITION_CONTROLLER_STATUS_DATA_TEMPLATE=[{"forPath":"api","expression":"${ .api }"}]`,
		"COMPOSITION_CONTROLLER_API_REF_NAME=default",
		"COMPOSITION_CONTROLLER_API_REF_NAMESPACE=krateo",
		`COMPOSITION_CONTROLLER_API_REF_EXTRAS={"a":1}`)
	testenv.Check(t, withDefaults.Start())
	defer func() {
		testenv.Check(t, withDefaults.Stop())
		testenv.Check(t, original.Start())
	}()

	f := newReadyFixture(t, basicChart, "")
	one := f.addInstance("one", "")
	f.awaitValue(one, "status.api.action.namespace", "krateo")
	f.awaitValue(one, "status.api.action.name", "default")
	f.awaitValue(one, "status.api.extras.a", "1")

	// A definition's settings replace the defaults.
	f.updateDefinition("apiRef: {name: ''}, " + statusDataTemplate(statusField{path: "release", jq: ".helm.name"}))
	f.awaitValue(one, "status.release", "one")
	f.awaitValue(one, "status.api", "null")
}
