package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/cmd/kubectl-sbom/internal/cluster"
	"github.com/stocktake-k8s/stocktake/internal/inventory"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/catalogapi"
)

const completionTimeout = 5 * time.Second

// completeWith returns a completion function that offers the names from list. Errors result in no completions.
func (a *app) completeWith(list func(context.Context, *cluster.Cluster) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		c, err := a.flags.Connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(command.Context(), completionTimeout)
		defer cancel()

		names := slices.DeleteFunc(list(ctx, c), func(name string) bool { return !strings.HasPrefix(name, prefix) })
		slices.Sort(names)
		return slices.Compact(names), cobra.ShellCompDirectiveNoFileComp
	}
}

func namespaceNames(ctx context.Context, c *cluster.Cluster) []string {
	var list corev1.NamespaceList
	_ = c.List(ctx, &list)

	var names []string
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	return names
}

func (a *app) scanNames(ctx context.Context, c *cluster.Cluster) []string {
	var list kusari.NamespaceScanList
	_ = c.List(ctx, &list, client.InNamespace(a.listNamespace(c)))

	var names []string
	for _, scan := range list.Items {
		names = append(names, scan.Name)
	}
	return names
}

// imageNames returns the refs of the images that have an SBOM, and their workloads in the current namespace.
func imageNames(ctx context.Context, c *cluster.Cluster) []string {
	images, _ := listImages(ctx, c)

	var names []string
	for _, image := range images {
		if image.SBOM == nil {
			continue
		}
		names = append(append(names, image.Refs...), workloadNamesOf(image, c.Namespace)...)
	}
	return names
}

// workloadNames returns the workloads in the current namespace.
func workloadNames(ctx context.Context, c *cluster.Cluster) []string {
	images, _ := listImages(ctx, c)

	var names []string
	for _, image := range images {
		names = append(names, workloadNamesOf(image, c.Namespace)...)
	}
	return names
}

func workloadNamesOf(image catalogapi.Image, namespace string) (names []string) {
	for _, workload := range image.Workloads {
		if workload.Namespace == namespace {
			names = append(names, strings.ToLower(workload.Kind)+"/"+workload.Name)
		}
	}
	return names
}

// completeContainers offers the containers of the workload in the first argument.
func (a *app) completeContainers(
	command *cobra.Command, args []string, prefix string,
) ([]string, cobra.ShellCompDirective) {
	return a.completeWith(func(ctx context.Context, c *cluster.Cluster) (names []string) {
		images, _ := listImages(ctx, c)
		isWanted := a.workloadNamed(c, optionalArg(args))
		for _, image := range images {
			for _, workload := range image.Workloads {
				if isWanted(workload) {
					names = append(names, workload.Containers...)
				}
			}
		}
		return names
	})(command, args, prefix)
}

func ownerNames(ctx context.Context, c *cluster.Cluster) []string {
	images, _ := listImages(ctx, c)

	var names []string
	for _, image := range images {
		for _, workload := range image.Workloads {
			if workload.Owner != "" {
				names = append(names, inventory.Printable(workload.Owner))
			}
		}
	}
	return names
}

// completeList completes the last item of a list that commas separate.
func completeList(choices ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) (lists []string, _ cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		for _, choice := range choices {
			if strings.HasPrefix(earlier+choice, typed) {
				lists = append(lists, earlier+choice)
			}
		}
		return lists, cobra.ShellCompDirectiveNoFileComp
	}
}
