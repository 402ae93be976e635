package process

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
)

// variable names a flag's environment variable: --nats-url is STOCKTAKE_NATS_URL.
func variable(f *pflag.Flag) string {
	return "STOCKTAKE_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
}

// parse reads args, and then the environment for each flag that args did not set. Every duration
// and count of a service is a positive one.
func parse(flags *pflag.FlagSet, args []string) error {
	flags.VisitAll(func(f *pflag.Flag) { f.Usage += " [$" + variable(f) + "]" })
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: only flags are taken", flags.Arg(0))
	}
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		if value := os.Getenv(variable(f)); value != "" && !f.Changed {
			if err := flags.Set(f.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("$%s: %w", variable(f), err))
				return
			}
		}
		kind, value := f.Value.Type(), f.Value.String()
		if (kind == "duration" || kind == "int") && (strings.HasPrefix(value, "-") || value == "0" || value == "0s") {
			errs = append(errs, fmt.Errorf("--%s is %s: use a value above zero", f.Name, value))
		}
	})
	return errors.Join(errs...)
}
