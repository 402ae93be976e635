package service

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

func configure(args ...string) (app.Config, options, error) {
	var own options
	shape := func(flags *pflag.FlagSet) { flags.Var(app.JSON(&struct{ Known int }{}), "shape", "") }
	shared, err := Program{Flags: shape}.app(&own).Configure(args)
	return shared, own, err
}

func TestAFlagWinsOverItsVariable(t *testing.T) {
	t.Setenv("STOCKTAKE_NAMESPACE", "from-env")
	t.Setenv("STOCKTAKE_CLUSTER_NAME", "from-env")
	shared, own, err := configure("--namespace=from-flag")
	if err != nil || shared.Namespace != "from-flag" || own.clusterName != "from-env" {
		t.Errorf("got %+v, %+v, %v", shared, own, err)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for arg, want := range map[string]string{
		"--nats-prefix=a.b":    `--nats-prefix is "a.b"`,
		"--resync=0s":          "--resync is 0s",
		"--log-level=loud":     "loud",
		`--shape={"Other": 1}`: `unknown field "Other"`,
		"stray":                `unexpected argument "stray"`,
	} {
		if _, _, err := configure(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", arg, err, want)
		}
	}
	t.Setenv("STOCKTAKE_RESYNC", "soon")
	if _, _, err := configure(); err == nil || !strings.Contains(err.Error(), "$STOCKTAKE_RESYNC") {
		t.Errorf("got %v", err)
	}
}
