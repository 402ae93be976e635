// Package cli is the plugin's commands.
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
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	"github.com/stocktake-k8s/stocktake/internal/runtime/buildinfo"
)

// exit ends a command that has said all that there is to say.
type exit int

const (
	// exitNo is the answer no: nothing was found, a check failed, or two images differ.
	exitNo exit = 1
	// exitError means that there is no answer.
	exitError exit = 2
	// exitUnsure means that the answer is not certain, for a reason that has been printed.
	exitUnsure exit = 3
)

func (e exit) Error() string { return fmt.Sprint("exit code ", int(e)) }

// app is what the commands share.
type app struct {
	flags cluster.Flags
	// all is -A.
	all    bool
	format format
	in     io.Reader
	out    io.Writer
	notes  io.Writer
}

// Execute runs a command line, which starts with the program's name, and returns its exit code.
func Execute(ctx context.Context, args []string, in io.Reader, out, notes io.Writer) int {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard()) // a port-forward logs its own end as an error
	a := &app{in: in, out: out, notes: notes}
	root := &cobra.Command{
		Use:   "kubectl-sbom",
		Short: "Ask Stocktake what runs a package, and how its scans are doing",
		Long: `Ask Stocktake what runs a package, and how its scans are doing.

Exit codes: 0 yes; 1 no (nothing found, a check failed, images differ); 2 an error;
3 not certain (something was not searched, or is out of date).`,
		Version: buildinfo.Get(), SilenceUsage: true, SilenceErrors: true,
	}
	// Completion scripts are for a command of one word.
	if len(args) < 2 || args[1] != "completion" {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl sbom"}
	}
	a.flags.Register(root.PersistentFlags())
	root.PersistentFlags().BoolVarP(&a.all, "all-namespaces", "A", false, "Look in every namespace")
	_ = root.RegisterFlagCompletionFunc("namespace", a.complete(namespaceNames)) // the flag exists
	root.AddCommand(a.status(), a.get(), a.find(), a.diff(), a.rescan(), a.events(), a.ui(), a.doctor(), a.validate(), a.crd())

	// kubectl asks a program of this name for a plugin's completions.
	if filepath.Base(args[0]) == "kubectl_complete-sbom" {
		args = append([]string{args[0], cobra.ShellCompRequestCmd}, args[1:]...)
	}
	root.SetArgs(args[1:])
	root.SetOut(out)
	root.SetErr(notes)
	err := root.ExecuteContext(ctx)
	if code, said := errors.AsType[exit](err); said || err == nil {
		return int(code)
	}
	a.note("error: %s", cluster.Explain(err))
	return int(exitError)
}

// note writes a line to standard error.
func (a *app) note(format string, args ...any) {
	_, _ = fmt.Fprintln(a.notes, inventory.Printable(fmt.Sprintf(format, args...)))
}

// connected makes a command that needs a cluster.
func (a *app) connected(run func(ctx context.Context, c *cluster.Cluster, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		c, err := a.flags.Connect()
		if err != nil {
			return err
		}
		return run(command.Context(), c, args)
	}
}

// listed is the namespace to list scans in, which is "" for all.
func (a *app) listed(c *cluster.Cluster) string {
	if a.all {
		return ""
	}
	return c.Namespace
}

// narrowed is the namespace of a question that is about all of them unless -n is given. A search
// that kept to the context's namespace unasked would miss what it is for.
func (a *app) narrowed(c *cluster.Cluster) string {
	if !c.Chosen {
		return ""
	}
	return a.listed(c)
}
