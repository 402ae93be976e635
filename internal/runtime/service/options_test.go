package service

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// configure parses the flags of a service that also has a JSON flag named --settings.
func configure(args ...string) (app.Config, options, error) {
	program := Program{Flags: func(flags *pflag.FlagSet) {
		flags.Var(app.JSON(&struct{ Known int }{}), "settings", "")
	}}
	var opts options
	config, err := program.app(&opts).Configure(args)
	return config, opts, err
}

func TestFlagOverridesItsEnvironmentVariable(t *testing.T) {
	t.Setenv("STOCKTAKE_NAMESPACE", "from-env")
	t.Setenv("STOCKTAKE_CLUSTER_NAME", "from-env")

	config, opts, err := configure("--namespace=from-flag")
	if err != nil {
		t.Fatal(err)
	}
	if config.Namespace != "from-flag" {
		t.Errorf("the namespace is %q, want the flag's value", config.Namespace)
	}
	if opts.clusterName != "from-env" {
		t.Errorf("the cluster name is %q, want the variable's value", opts.clusterName)
	}
}

func TestErrorNamesTheInvalidFlag(t *testing.T) {
	tests := []struct{ arg, wantErr string }{
		{arg: "--nats-prefix=a.b", wantErr: `--nats-prefix is "a.b"`},
		{arg: "--resync=0s", wantErr: "--resync is 0s"},
		{arg: "--log-level=loud", wantErr: "loud"},
		{arg: `--settings={"Other": 1}`, wantErr: `unknown field "Other"`},
		{arg: "stray", wantErr: `unexpected argument "stray"`},
	}
	for _, tt := range tests {
		if _, _, err := configure(tt.arg); err == nil || !strings.Contains(err.Error(), tt.wantErr) {
			t.Errorf("%s: got %v, want an error with %s", tt.arg, err, tt.wantErr)
		}
	}
}

func TestErrorNamesTheInvalidEnvironmentVariable(t *testing.T) {
	t.Setenv("STOCKTAKE_RESYNC", "soon")
	if _, _, err := configure(); err == nil || !strings.Contains(err.Error(), "$STOCKTAKE_RESYNC") {
		t.Errorf("got %v, want an error that names the variable", err)
	}
}
