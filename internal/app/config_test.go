package app

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func configure(args ...string) (Config, error) {
	config := defaults()
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	config.register(flags)
	config.registerStage(flags)
	config.registerElection(flags)
	flags.Var(JSON(&struct{ Known int }{}), "shape", "")
	err := parse(flags, args)
	return config, errors.Join(err, config.validate())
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
