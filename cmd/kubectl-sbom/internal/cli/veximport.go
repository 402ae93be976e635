package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	"github.com/stocktake-k8s/stocktake/internal/vuln/openvex"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

type vexImportOptions struct {
	namespace  string
	expires    string
	acceptRisk bool
	apply      bool
}

func (a *app) newVEXImportCommand() *cobra.Command {
	var opts vexImportOptions
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Print or apply the VulnerabilityExceptions that an OpenVEX document amounts to",
		Long: `Print the VulnerabilityExceptions that an OpenVEX document amounts to. FILE may be - for standard input.

With --apply they are created or updated in the namespace of -n or of your context, and those that an earlier import
made are deleted if this document takes them back. A statement that no exception can express is skipped and named.`,
		Example: `  kubectl sbom vex import vendor.openvex.json -n shop > exceptions.yaml
  kubectl sbom vex import vendor.openvex.json -n shop --expires 30d --apply`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			opts.namespace = command.Flag("namespace").Value.String()
			return a.runVEXImport(command.Context(), args[0], opts)
		},
	}

	flags := command.Flags()
	flags.StringVar(&opts.expires, "expires", "90d", "`When` the exceptions expire, such as 30d or 2030-06-30")
	flags.BoolVar(&opts.acceptRisk, "accept-risk", false,
		"Also except the findings whose status is affected or under_investigation")
	flags.BoolVar(&opts.apply, "apply", false, "Change the cluster, instead of printing the exceptions")
	a.addFormatFlag(command, formatYAML, formatJSON)
	command.MarkFlagsMutuallyExclusive("apply", "output")
	return command
}

func (a *app) runVEXImport(ctx context.Context, file string, opts vexImportOptions) error {
	if a.allNamespaces {
		return errors.New("exceptions go into one namespace: to cover all, give Stocktake's own with -n")
	}
	expiry, err := parseExpiry(opts.expires, time.Now())
	if err != nil {
		return err
	}
	document, err := a.readDocument(ctx, file, vexDocument)
	if err != nil {
		return err
	}
	imported, err := openvex.Import(document,
		openvex.ImportOptions{Namespace: opts.namespace, ExpiresAt: expiry, AcceptRisk: opts.acceptRisk})
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}

	a.printSkipped(imported.Skipped)
	if len(imported.Exceptions) == 0 && !imported.MayTakeBack() {
		return fmt.Errorf("%s has no statement that can be imported", file)
	}
	if !opts.apply {
		return a.printExceptions(imported)
	}

	c, err := a.flags.Connect()
	if err != nil {
		return err
	}
	return a.applyExceptions(ctx, c, c.Namespace, imported)
}

// parseExpiry reads a duration, a date in UTC or a time. The result is after now.
func parseExpiry(text string, now time.Time) (time.Time, error) {
	expiry, err := time.Parse(time.RFC3339, text)
	if err != nil {
		expiry, err = time.Parse(time.DateOnly, text)
	}
	if err != nil {
		duration, err := schedule.ParseDuration(text)
		if err != nil {
			return time.Time{}, fmt.Errorf("--expires is %.50q: give a duration or a date, such as 30d or 2030-06-30", text)
		}
		expiry = now.Add(duration)
	}
	if !expiry.After(now) {
		return time.Time{}, fmt.Errorf("--expires is %.50q, which is not in the future", text)
	}
	return expiry.UTC().Truncate(time.Second), nil
}

func (a *app) printExceptions(imported *openvex.Imported) error {
	if imported.MayTakeBack() {
		a.notef("The document takes back what an earlier version of it may have excepted. --apply deletes that.")
	}
	a.format = cmp.Or(a.format, formatYAML)
	return a.printStructured(struct {
		metav1.TypeMeta
		Items []*stocktake.VulnerabilityException `json:"items"`
	}{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"},
		Items:    append([]*stocktake.VulnerabilityException{}, imported.Exceptions...),
	})
}

// applyExceptions deletes first, so that a failure leaves no finding hidden that the document says is real.
func (a *app) applyExceptions(
	ctx context.Context, c client.Client, namespace string, imported *openvex.Imported,
) error {
	report := func(object client.Object, action any) {
		_, _ = fmt.Fprintf(a.stdout, "%s/%s %s\n", object.GetNamespace(), object.GetName(), action)
	}

	var existing stocktake.VulnerabilityExceptionList
	if err := c.List(ctx, &existing, client.InNamespace(namespace)); err != nil {
		return err
	}
	for i := range existing.Items {
		object := &existing.Items[i]
		if !imported.TakesBack(object) {
			continue
		}
		if err := c.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return err
		}
		report(object, "deleted")
	}

	for _, wanted := range imported.Exceptions {
		object := wanted.DeepCopy()
		object.Namespace = namespace
		action, err := controllerutil.CreateOrUpdate(ctx, c, object, func() error {
			object.Spec = wanted.Spec
			names := wanted.Annotations[openvex.NamesAnnotation]
			metav1.SetMetaDataAnnotation(&object.ObjectMeta, openvex.NamesAnnotation, names)
			return nil
		})
		if err != nil {
			return err
		}
		report(object, action)
	}
	return nil
}
