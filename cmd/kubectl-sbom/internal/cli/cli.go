// Package cli implements the commands of kubectl sbom, one per file. They get their data from different sources:
//
//   - find, affected, vulns, fixes, history, db and ui call the catalog's HTTP API (services/catalog), normally through
//     a port-forward. The catalog decides each verdict, and the command only prints it and turns it into an exit code.
//   - vex converts between OpenVEX documents and VulnerabilityExceptions.
//   - status and rescan read NamespaceScans and ImageScans from the API server, and work without the catalog.
//   - get and diff resolve an image from the ImageScans, and download its SBOM through the catalog or directly from
//     the bucket or repository. For the past, they resolve it from the catalog's history.
//   - backup and restore stream the catalog's store through a port-forward.
//   - events reads the public event stream from NATS.
//   - doctor runs the checks in package doctor.
//   - validate and crd need no cluster.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
)

// exitCode is the error that a command returns after it has printed its result. Execute prints nothing for it.
type exitCode int

const (
	exitYes exitCode = 0
	// exitNo means that nothing was found, a check failed, or two images differ.
	exitNo exitCode = 1
	// exitError means that the command could not produce an answer.
	exitError exitCode = 2
	// exitNotCertain means that the answer is incomplete or out of date. The command has printed why.
	exitNotCertain exitCode = 3
)

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

// app holds the flags and streams that the commands share.
type app struct {
	flags         cluster.Flags
	allNamespaces bool
	format        format

	stdin  io.Reader
	stdout io.Writer
	stderr io.Writer
	// width is the number of columns in the terminal, or 0 if standard output is not one.
	width int
}

// Execute runs a command line, which starts with the program's name, and returns its exit code.
func Execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard()) // client-go logs the normal end of a port-forward as an error

	a := &app{stdin: stdin, stdout: stdout, stderr: stderr, width: terminalWidth(stdout)}
	root := a.newRootCommand()

	// A completion script needs a command name of one word, so `completion` keeps the name kubectl-sbom.
	if len(args) < 2 || args[1] != "completion" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl sbom"}
	}
	// kubectl gets a plugin's completions by running a program with this name.
	if filepath.Base(args[0]) == "kubectl_complete-sbom" {
		args = append([]string{args[0], cobra.ShellCompRequestCmd}, args[1:]...)
	}
	root.SetArgs(args[1:])

	err := root.ExecuteContext(ctx)
	if err == nil {
		return int(exitYes)
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	a.notef("error: %s", cluster.ExplainError(err))
	return int(exitError)
}

func (a *app) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-sbom",
		Short: "Ask Stocktake what runs a package, what is vulnerable, and how its scans are doing",
		Long: `Ask Stocktake what runs a package, what is vulnerable, and how its scans are doing.

Exit codes: 0 yes; 1 no (nothing found, a check failed, images differ); 2 an error;
3 not certain (something was not searched, or is out of date).`,
		Version:       buildinfo.Get(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	a.flags.Register(root.PersistentFlags())
	root.PersistentFlags().BoolVarP(&a.allNamespaces, "all-namespaces", "A", false, "Look in every namespace")
	_ = root.RegisterFlagCompletionFunc("namespace", a.completeWith(namespaceNames)) // fails only for an unknown flag

	root.AddCommand(
		a.newStatusCommand(),
		a.newGetCommand(),
		a.newFindCommand(),
		a.newAffectedCommand(),
		a.newVulnsCommand(),
		a.newFixesCommand(),
		a.newVEXCommand(),
		a.newDBCommand(),
		a.newHistoryCommand(),
		a.newDiffCommand(),
		a.newRescanCommand(),
		a.newEventsCommand(),
		a.newUICommand(),
		a.newBackupCommand(),
		a.newRestoreCommand(),
		a.newDoctorCommand(),
		a.newValidateCommand(),
		a.newCRDCommand(),
	)
	return root
}

// withCluster returns a cobra RunE function that connects to the cluster and then calls run.
func (a *app) withCluster(
	run func(ctx context.Context, c *cluster.Cluster, args []string) error,
) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.flags.Connect()
		if err != nil {
			return err
		}
		return run(command.Context(), c, args)
	}
}

// listNamespace follows kubectl's rules: it returns the namespace of -n or of the context, or "" with -A.
func (a *app) listNamespace(c *cluster.Cluster) string {
	if a.allNamespaces {
		return ""
	}
	return c.Namespace
}

// explicitNamespace returns the namespace of -n, or else "" for all namespaces. It ignores the context's namespace,
// because a search that was silently limited to it would miss matches.
func (a *app) explicitNamespace(c *cluster.Cluster) string {
	if !c.NamespaceExplicit {
		return ""
	}
	return a.listNamespace(c)
}

// optionalArg returns the only argument, or "" if there is none.
func optionalArg(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
