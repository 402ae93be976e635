package app

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

func configure(args ...string) (Config, error) {
	config := defaults()
	shape := func(flags *pflag.FlagSet) { flags.Var(JSON(&struct{ Known int }{}), "shape", "") }
	_, err := Service{Follows: make([]messages.Kind, 1), Flags: shape}.program(&config).Configure(args)
	return config, err
}

func TestAFlagWinsOverItsVariable(t *testing.T) {
	t.Setenv("STOCKTAKE_NAMESPACE", "from-env")
	t.Setenv("STOCKTAKE_CLUSTER_NAME", "from-env")
	if config, err := configure("--namespace=from-flag"); err != nil || config.Namespace != "from-flag" || config.ClusterName != "from-env" {
		t.Errorf("got %+v, %v", config, err)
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
		if _, err := configure(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", arg, err, want)
		}
	}
	t.Setenv("STOCKTAKE_RESYNC", "soon")
	if _, err := configure(); err == nil || !strings.Contains(err.Error(), "$STOCKTAKE_RESYNC") {
		t.Errorf("got %v", err)
	}
}
