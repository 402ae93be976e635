package cli

import (
	"bytes"
	"strings"
	"testing"
)

// execute runs the plugin without a kubeconfig. output holds both standard output and standard error.
func execute(t *testing.T, stdin string, args ...string) (code exitCode, output string) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	var out bytes.Buffer
	status := Execute(t.Context(), append([]string{"kubectl-sbom"}, args...), strings.NewReader(stdin), &out, &out)
	return exitCode(status), out.String()
}

func TestCommandsWithoutACluster(t *testing.T) {
	tests := []struct {
		args     string
		wantCode exitCode
		wantText string
	}{
		{args: "crd", wantCode: exitYes, wantText: "name: scangrants.stocktake.dev"},
		{args: "completion bash", wantCode: exitYes, wantText: "__start_kubectl-sbom"},
		{args: "__complete status -o y", wantCode: exitYes, wantText: "yaml"},
		{args: "__complete vulns --fail-on high,k", wantCode: exitYes, wantText: "high,kev"},
		{args: "find --help", wantCode: exitYes, wantText: "kubectl sbom find"},
		{args: "validate -f absent", wantCode: exitError, wantText: "no such file"},
		{args: "find", wantCode: exitError, wantText: "give a package"},
		{args: "find a --version ^1", wantCode: exitError, wantText: "cannot be read"},
		{args: "status -o xml", wantCode: exitError, wantText: "json, yaml, wide"},
		{args: "status", wantCode: exitError, wantText: "no cluster is configured"},
		{args: "fnid", wantCode: exitError, wantText: "unknown command"},
	}
	for _, tc := range tests {
		t.Run(tc.args, func(t *testing.T) {
			code, output := execute(t, "", strings.Fields(tc.args)...)
			if code != tc.wantCode || !strings.Contains(output, tc.wantText) {
				t.Errorf("got %v and %.300q, want %v and %q", code, output, tc.wantCode, tc.wantText)
			}
		})
	}
}
