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
	"github.com/stocktake-k8s/stocktake/test/harness"
)

// template takes pairs of a forPath, perhaps with a type after a colon, and a jq program.
func template(pairs ...string) string {
	var fields []string
	for i := 0; i < len(pairs); i += 2 {
		path, kind, typed := strings.Cut(pairs[i], ":")
		if typed {
			path += ", type: " + kind
		}
		fields = append(fields, fmt.Sprintf("{forPath: %s, expression: %q}", path, "${ "+pairs[i+1]+" }"))
	}
	return "statusDataTemplate: [" + strings.Join(fields, ", ") + "]"
}

func TestAProjectionCostsOnlyItsOwnField(t *testing.T) {
	t.Parallel()
	good := []string{
		"about.name:string", ".self.metadata.name", "about.release", `"\(.helm.name) \(.helm.version) \(.helm.revision) \(.helm.status)"`,
		"seen:integer", ".status.observedGeneration", "number", ".spec.greeting | tonumber",
		"live", `.managed[] | select(.kind == "ConfigMap") | .metadata.annotations.note`, "secret", `.managed[] | select(.kind == "Secret") | has("data")`,
		"environment", "[env, $ENV]",
	}
	o := offered(t, optional, template(good...))
	one := o.add("one", `greeting: "7"`)
	o.AwaitCondition(t, one, "StatusProjected", "Projected", "")
	o.Annotate(t, o.configMap("one"), "note", "from outside")
	want := map[string]string{
		"about": "map[name:one release:one 1.0.0 1 deployed]", "seen": "1", "number": "7", "live": "from outside", "secret": "false", "environment": "[map[] map[]]",
	}
	for path, value := range want {
		o.AwaitField(t, one, "status."+path, value)
	}

	bad := map[string][2]string{
		"endless":       {"last(repeat(1))", "cut off"},
		"huge":          {`reduce range(60) as $i ("x"; . + .)`, "cut off"},
		"long":          {`"x" * 40000`, "the limit is"},
		"file":          {`import "/etc/passwd" as $f; $f`, "cannot load"},
		"broken":        {".a |", "unexpected"},
		"several":       {"1, 2", "several results"},
		"typed:integer": {`"one"`, "not integer"},
		"conditions":    {"[]", "the composer's own"},
		"seen.below":    {"1", "in the way"},
	}
	all := good
	for path, field := range bad {
		all = append(all, path, field[0])
	}
	o.redefine(template(all...))
	o.edit(one, "greeting: seven")
	for path, field := range bad {
		o.AwaitCondition(t, one, "StatusProjected", "Degraded", field[1])
		if name, _, _ := strings.Cut(path, ":"); name != "conditions" && harness.Field(one, "status."+name) != "<nil>" {
			t.Errorf("%s is %.100s", name, harness.Field(one, "status."+name))
		}
	}
	o.ready(one)
	o.AwaitField(t, one, "status.about.release", "one 1.0.0 2 deployed")
	o.AwaitField(t, one, "status.number", "7")
	o.redefine("statusDataTemplate: [{forPath: plain, expression: just text}]")
	o.AwaitField(t, one, "status.plain", "just text")
	o.AwaitField(t, one, "status.about", "<nil>")
}

// The handlers are stand-ins for authn and snowplow.
func TestTheAPISource(t *testing.T) {
	t.Parallel()
	var logins, life, authn, snowplow atomic.Int64
	life.Store(int64(time.Hour))
	testenv.Check(t, os.WriteFile(cluster.Dir+"/authn-token", []byte("own-token\n"), 0o600))
	part := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	serve("/serviceaccount/login", func(w http.ResponseWriter, r *http.Request) {
		if status := int(authn.Load()); status != 0 || r.Method != http.MethodPost || r.Header.Get("Authorization") != "Bearer own-token" {
			w.WriteHeader(max(status, http.StatusUnauthorized))
			return
		}
		claims := fmt.Sprintf(`{"exp":%d}`, time.Now().Add(time.Duration(life.Load())).Unix())
		_, _ = fmt.Fprintf(w, `{"accessToken":"%s.%s.%s"}`, part(`{"alg":"HS256"}`), part(claims), part(fmt.Sprint(logins.Add(1))))
	})
	var calls atomic.Int64
	serve("/call", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if status := int(snowplow.Load()); status != 0 || !strings.HasSuffix(r.Header.Get("Authorization"), "."+part(fmt.Sprint(logins.Load()))) {
			w.WriteHeader(max(status, http.StatusUnauthorized))
			return
		}
		asked := strings.Join([]string{query.Get("apiVersion"), query.Get("resource"), query.Get("namespace"), query.Get("name")}, " ")
		_, _ = fmt.Fprintf(w, `{"status":{"echo":{"asked":%q,"extras":%s,"calls":%d}}}`, asked, query.Get("extras"), calls.Add(1))
	})
	await := func(counter *atomic.Int64, more int64) {
		t.Helper()
		goal := counter.Load() + more
		testenv.Eventually(t, func() error {
			if counter.Load() < goal {
				return fmt.Errorf("there were %d, want %d", counter.Load(), goal)
			}
			return nil
		})
	}

	o := offered(t, basic, `apiRef: {name: health, namespace: krateo, extras: {region: "a&b", compositionName: static}}, `+
		template("asked", ".api.echo.asked", "extras", ".api.echo.extras", "said", ".spec.greeting"))
	one := o.add("one", "greeting: first")
	extras := fmt.Sprintf("map[compositionId:%s compositionName:one compositionNamespace:%s region:a&b]", one.GetUID(), o.namespace)
	o.AwaitField(t, one, "status.extras", extras)
	o.AwaitField(t, one, "status.asked", "templates.krateo.io/v1 restactions krateo health")
	if await(&calls, 2); logins.Load() != 1 {
		t.Errorf("it logged in %d times", logins.Load())
	}

	snowplow.Store(http.StatusUnauthorized)
	authn.Store(http.StatusForbidden)
	o.AwaitCondition(t, one, "StatusProjected", "Degraded", "logging in to authn: it answered 403")
	o.edit(one, "greeting: second")
	o.ready(one)
	o.AwaitField(t, one, "status.said", "second")
	o.AwaitField(t, one, "status.extras", extras)

	life.Store(int64(30 * time.Second)) // within a minute of its end from the start
	snowplow.Store(0)
	authn.Store(0)
	o.AwaitCondition(t, one, "StatusProjected", "Projected", "")
	await(&logins, 2)
}

func TestTheEnvironmentGivesDefaults(t *testing.T) {
	own := cluster.Services["composer"]
	testenv.Check(t, own.Stop())
	defaults := own.With(`COMPOSITION_CONTROLLER_STATUS_DATA_TEMPLATE=[{"forPath":"from","expression":"${ .api.name }"}]`,
		"COMPOSITION_CONTROLLER_API_REF_NAME=default", "COMPOSITION_CONTROLLER_API_REF_NAMESPACE=krateo", `COMPOSITION_CONTROLLER_API_REF_EXTRAS={"a":1}`)
	serveFile("/serviceaccount/login", []byte(`{"accessToken":"opaque"}`))
	serve("/call", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"status":{"name":%q}}`, r.FormValue("namespace")+"/"+r.FormValue("name")+r.FormValue("extras")[:6])
	})
	testenv.Check(t, os.WriteFile(cluster.Dir+"/authn-token", nil, 0o600))
	testenv.Check(t, defaults.Start())
	defer func() { testenv.Check(t, defaults.Stop()); testenv.Check(t, own.Start()) }()
	o := offered(t, basic, "")
	one := o.add("one", "")
	o.AwaitField(t, one, "status.from", `krateo/default{"a":1`)
	o.redefine("apiRef: {name: ''}, " + template("own", ".helm.name"))
	o.AwaitField(t, one, "status.own", "one")
	o.AwaitField(t, one, "status.from", "<nil>")
}
