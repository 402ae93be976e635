// Package composer tests the composer add-on against a real API server. No pods run in these tests.
package composer

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

var (
	// cluster is shared by all tests. A test that restarts the composer must not call t.Parallel.
	cluster *rig.Rig
	// server hosts the charts, and stands in for authn, snowplow and an OTLP collector.
	server = httptest.NewServer(http.HandlerFunc(route))
	// handlers maps a path on server to its http.HandlerFunc.
	handlers sync.Map
)

func TestMain(m *testing.M) {
	rig.Main(m, &cluster, func() error {
		cluster.Env = append(cluster.Env,
			"URL_AUTHN="+server.URL,
			"URL_SNOWPLOW="+server.URL,
			"COMPOSITION_CONTROLLER_SERVICEACCOUNT_TOKEN_PATH="+tokenFile())
		flags := "--retry=500ms,--poll=1s,--leader-elect=false,--otlp-endpoint=" + server.URL
		return cluster.StartAddon(harness.ReleaseNamespace, "composer", "--set", "composer.extraArgs={"+flags+"}")
	})
}

// tokenFile returns the path of the ServiceAccount token that the composer sends to authn.
func tokenFile() string { return filepath.Join(cluster.Dir, "authn-token") }

func route(w http.ResponseWriter, r *http.Request) {
	handler, ok := handlers.Load(r.URL.Path)
	if !ok {
		http.NotFound(w, r)
		return
	}
	handler.(http.HandlerFunc)(w, r)
}

func serve(path string, handler http.HandlerFunc) { handlers.Store(path, handler) }

func serveFile(path string, data []byte) {
	serve(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
}

// basicChart renders one ConfigMap that shows the chart's version and values.
var basicChart = harness.Files{
	"values.yaml": "greeting: hello",
	"values.schema.json": `{
  "type": "object",
  "additionalProperties": false,
  "properties": {"greeting": {"type": "string"}, "extra": {"type": "string"}}
}`,
	"templates/map.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  greeting: {{ toJson .Values.greeting }}
  chart: "{{ .Chart.Version }}"
  global: {{ toJson .Values.global | quote }}
  values: {{ omit .Values "global" | toJson | quote }}`,
}

// secretChart adds a Secret whose password is generated once, and a ConfigMap that the value "extra" enables.
var secretChart = basicChartWith(harness.Files{"templates/more.yaml": `
{{- $existing := (lookup "v1" "Secret" .Release.Namespace .Release.Name).data | default dict -}}
apiVersion: v1
kind: Secret
metadata: {name: {{ .Release.Name }}}
stringData: {password: {{ $existing | dig "password" (randAlpha 12 | b64enc) | b64dec | quote }}}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Values.extra }}}
{{- end }}`})

// basicChartWith returns basicChart with files added or replaced.
func basicChartWith(files harness.Files) harness.Files {
	chart := maps.Clone(basicChart)
	maps.Copy(chart, files)
	return chart
}
