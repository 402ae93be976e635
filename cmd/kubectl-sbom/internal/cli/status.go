package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

func (a *app) status() *cobra.Command {
	var (
		watch   bool
		least   float64
		timeout time.Duration
	)
	command := &cobra.Command{
		Use:               "status [SCAN]",
		Short:             "Show the coverage, the failures and the next run of scans",
		Example:           "  kubectl sbom status -A\n  kubectl sbom status prod --watch --fail-under 100",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.complete(a.scanNames),
		RunE: a.connected(func(ctx context.Context, c *cluster.Cluster, args []string) error {
			if !(least >= 0 && least <= 100) {
				return fmt.Errorf("--fail-under is %v: give a percentage from 0 to 100", least)
			}
			read := func(ctx context.Context) ([]scanState, error) { return a.readScans(ctx, c, strings.Join(args, "")) }
			scans, err := read(ctx)
			if err == nil && watch {
				scans, err = a.await(ctx, timeout, read)
			}
			if err != nil {
				return err
			}
			switch err := a.printStatus(c, scans); {
			case err != nil:
				return err
			case least > 0:
				return a.failUnder(scans, least)
			case slices.ContainsFunc(scans, func(s scanState) bool { return s.Stale }):
				return exitUnsure
			}
			return nil
		}),
	}
	command.Flags().BoolVarP(&watch, "watch", "w", false, "Show progress until no image is pending")
	command.Flags().DurationVar(&timeout, "timeout", 0, "How long to watch; 0 is for ever")
	command.Flags().Float64Var(&least, "fail-under", 0, "Exit with 1 if a scan is blocked or stale, finds no image, or has an SBOM for less than this `percentage` of its images")
	return a.withOutput(command)
}

// scans returns the one that is named, as NAME or NAMESPACE/NAME, or with "" all that are listed.
func (a *app) scans(ctx context.Context, c *cluster.Cluster, name string) ([]kusari.NamespaceScan, error) {
	namespace := a.listed(c)
	if first, second, ok := strings.Cut(name, "/"); ok {
		if name = second; !slices.Contains([]string{"nsscan", "namespacescan", "namespacescans", "namespacescan.kusari.dev"}, first) {
			namespace = first
		}
	}
	var list kusari.NamespaceScanList
	if name != "" && namespace != "" {
		list.Items = make([]kusari.NamespaceScan, 1)
		if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &list.Items[0]); client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("the namespace %s has no NamespaceScan %q; kubectl sbom status -A lists all", namespace, name)
		}
		return list.Items, nil
	}
	if err := c.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	if list.Items = slices.DeleteFunc(list.Items, func(scan kusari.NamespaceScan) bool { return name != "" && scan.Name != name }); name != "" && len(list.Items) == 0 {
		return nil, fmt.Errorf("no namespace has a NamespaceScan %q", name)
	}
	return list.Items, nil
}

// scanState is a NamespaceScan, and what its ImageScans and its heartbeat add.
type scanState struct {
	catalogapi.Scan
	object *kusari.NamespaceScan
}

func (a *app) readScans(ctx context.Context, c *cluster.Cluster, name string) ([]scanState, error) {
	scans, err := a.scans(ctx, c, name)
	if err != nil {
		return nil, err
	}
	states, stale := []scanState{}, c.Stale(ctx, scans)
	for i := range scans {
		var records stocktake.ImageScanList
		if err := c.List(ctx, &records, client.InNamespace(scans[i].Namespace), client.MatchingLabels{stocktake.ScanUIDLabel: string(scans[i].UID)}); err != nil {
			return nil, err
		}
		images := inventory.Filter(inventory.ImagesOf(records.Items, nil), func(image catalogapi.Image) bool { return image.InScope })
		states = append(states, scanState{inventory.ScanOf(&scans[i], images, stale[i]), &scans[i]})
	}
	return states, nil
}

func (a *app) printStatus(c *cluster.Cluster, summaries []scanState) error {
	switch {
	case a.structured():
		return encode(a, summaries)
	case len(summaries) == 0 && a.all:
		a.note("There is no NamespaceScan.")
		return nil
	case len(summaries) == 0:
		a.note("The namespace %s has no NamespaceScan. -A lists those of all namespaces.", c.Namespace)
		return nil
	}
	t := a.table("NAMESPACE", "SCAN", "STATE", "COVERAGE", "FAILED", "PENDING", "LAST COMPLETED", "NEXT RUN", "+MESSAGE")
	for _, s := range summaries {
		next := relative(s.NextRun)
		if s.Suspended {
			next = "suspended"
		}
		t.row(s.Namespace, s.Name, s.Reason, fmt.Sprintf("%d/%d (%v%%)", s.Covered, s.Images, s.Percent()), fmt.Sprint(s.Run.Failed), fmt.Sprint(s.Run.Pending), relative(s.LastCompleted), next, s.Message)
	}
	return errors.Join(t.end(), a.printProblems(summaries))
}

func (a *app) printProblems(summaries []scanState) error {
	var t *table
	add := func(cells ...string) {
		if t == nil {
			_, _ = fmt.Fprintln(a.out)
			t = a.table("SCAN", "IMAGE", "REASON", "CAUSE")
		}
		t.row(cells...)
	}
	for _, s := range summaries {
		if s.Blocked || s.Reason == kusari.ReasonNoImagesInScope || s.Suspended && s.Waiting > 0 {
			add(s.ID(), "", s.Reason, s.Message)
		}
		for _, warning := range s.Warnings {
			add(s.ID(), "", warning.Reason, warning.Message)
		}
		for _, image := range s.Failures {
			add(s.ID(), image.Name(), image.Reason, image.Message)
		}
	}
	if t == nil {
		return nil
	}
	return t.end()
}

func relative(t *metav1.Time) string {
	switch {
	case t == nil:
		return ""
	case time.Until(t.Time) > 0:
		return "in " + duration.HumanDuration(time.Until(t.Time))
	}
	return duration.HumanDuration(time.Since(t.Time)) + " ago"
}

func (a *app) failUnder(summaries []scanState, least float64) (err error) {
	if len(summaries) == 0 {
		return exitNo
	}
	for _, s := range summaries {
		if s.Blocked || s.Images == 0 {
			a.note("%s is %s.", s.ID(), s.Reason)
			err = exitNo
		} else if 100*float64(s.Covered) < least*float64(s.Images) {
			a.note("%s covers %v%% of its images, which is under %v%%.", s.ID(), s.Percent(), least)
			err = exitNo
		}
	}
	return err
}
