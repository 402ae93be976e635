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
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// complete offers what list gives. A list that fails gives nothing.
func (a *app) complete(list func(context.Context, *cluster.Cluster) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), 5*time.Second)
		defer cancel()
		if c, err := a.flags.Connect(); err == nil {
			choices = slices.DeleteFunc(list(ctx, c), func(choice string) bool { return !strings.HasPrefix(choice, typed) })
		}
		slices.Sort(choices)
		return slices.Compact(choices), cobra.ShellCompDirectiveNoFileComp
	}
}

func namespaceNames(ctx context.Context, c *cluster.Cluster) (names []string) {
	var list corev1.NamespaceList
	_ = c.List(ctx, &list)
	for _, namespace := range list.Items {
		names = append(names, namespace.Name)
	}
	return names
}

func (a *app) scanNames(ctx context.Context, c *cluster.Cluster) (names []string) {
	var list kusari.NamespaceScanList
	_ = c.List(ctx, &list, client.InNamespace(a.listed(c)))
	for _, scan := range list.Items {
		names = append(names, scan.Name)
	}
	return names
}

func imageNames(ctx context.Context, c *cluster.Cluster) (names []string) {
	images, _ := allImages(ctx, c)
	for _, image := range images {
		if image.SBOM != nil {
			names = append(names, image.Refs...)
			for _, workload := range image.Workloads {
				if workload.Namespace == c.Namespace {
					names = append(names, strings.ToLower(workload.Kind)+"/"+workload.Name)
				}
			}
		}
	}
	return names
}
