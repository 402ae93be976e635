package report

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/pflag"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// UsageError is a mistake in a command line.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Command is a program that runs in a Job's container.
type Command struct {
	// Usage precedes the flags in the help text.
	Usage string
	// DefaultReason is the reason for an error that wraps no Failure.
	DefaultReason stocktake.Reason
	Flags         func(*pflag.FlagSet)
	// Run receives the arguments that are not flags.
	Run func(ctx context.Context, args []string) (Report, error)
}

// Main runs the command as the process, and exits.
func (c Command) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := c.Execute(ctx, os.Args[1:], os.Stderr)
	stop()
	os.Exit(code)
}

// Execute runs the command, writes its report to the files named by --report, and returns the
// exit code.
func (c Command) Execute(ctx context.Context, args []string, stderr io.Writer) int {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() { _, _ = fmt.Fprintf(stderr, "%s\nFlags:\n%s", c.Usage, flags.FlagUsages()) }
	files := flags.StringArray("report", nil, "write a JSON report of the outcome to this `file` (repeatable)")
	c.Flags(flags)

	var result Report
	err := flags.Parse(args)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return 0
	case err != nil:
		err = UsageError(err.Error())
	default:
		result, err = c.Run(ctx, flags.Args())
	}

	code := 0
	if err != nil {
		result = Report{Failure: Classify(err, c.DefaultReason)}
		_, _ = fmt.Fprintln(stderr, "error:", result.Failure.Message)
		code = exitCode(err, result.Failure)
	}
	if code == ExitUsage {
		_, _ = fmt.Fprintln(stderr, "Run with --help for usage.")
	}

	if err := result.Write(*files...); err != nil {
		_, _ = fmt.Fprintln(stderr, "error: writing the report:", err)
		return max(code, ExitTransient)
	}
	return code
}

func exitCode(err error, failure *Failure) int {
	if _, ok := errors.AsType[UsageError](err); ok {
		return ExitUsage
	}
	if failure.Permanent {
		return ExitPermanent
	}
	return ExitTransient
}
