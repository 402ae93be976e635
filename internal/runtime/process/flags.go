package process

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// envName returns a flag's environment variable. For example, --nats-url has STOCKTAKE_NATS_URL.
func envName(f *pflag.Flag) string {
	return "STOCKTAKE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
}

// parseFlags reads args, and then the environment for each flag that args did not set.
func parseFlags(flags *pflag.FlagSet, args []string) error {
	flags.VisitAll(func(f *pflag.Flag) { f.Usage += " [$" + envName(f) + "]" })
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: only flags are accepted", flags.Arg(0))
	}

	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		err := setFromEnv(flags, f)
		if err == nil {
			err = requirePositive(f)
		}
		errs = append(errs, err)
	})
	return errors.Join(errs...)
}

func setFromEnv(flags *pflag.FlagSet, f *pflag.Flag) error {
	value := os.Getenv(envName(f))
	if value == "" || f.Changed {
		return nil
	}
	if err := flags.Set(f.Name, value); err != nil {
		return fmt.Errorf("$%s: %w", envName(f), err)
	}
	return nil
}

// requirePositive rejects a duration or an int that is zero or negative. No service has a use for such a value.
func requirePositive(f *pflag.Flag) error {
	if flagType := f.Value.Type(); flagType != "duration" && flagType != "int" {
		return nil
	}
	value := f.Value.String()
	if strings.HasPrefix(value, "-") || value == "0" || value == "0s" {
		return fmt.Errorf("--%s is %s: use a value above zero", f.Name, value)
	}
	return nil
}
