package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
	"github.com/stocktake-k8s/stocktake/test/harness"
	"github.com/stocktake-k8s/stocktake/test/rig"
)

// chartFlags returns the flags of the service's Deployment, and writes the files that they name under volumeDir.
func chartFlags(ctx context.Context, kubeconfig, service, volumeDir string) ([]string, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	cluster, err := client.New(config, client.Options{})
	if err != nil {
		return nil, err
	}

	namespace := cmp.Or(os.Getenv("STOCKTAKE_NAMESPACE"), harness.ReleaseNamespace)
	labels := client.MatchingLabels{"app.kubernetes.io/name": "stocktake", rig.ComponentLabel: service}
	var deployments appsv1.DeploymentList
	if err := cluster.List(ctx, &deployments, client.InNamespace(namespace), labels); err != nil {
		return nil, err
	}
	if len(deployments.Items) == 0 {
		return nil, fmt.Errorf("the namespace %s has no %s Deployment; "+
			"install the chart there, or unset NATS_URL to start a local API server", namespace, service)
	}
	return rig.Args(ctx, cluster, &deployments.Items[0], volumeDir)
}

// urlCredentials matches the user and password in a URL.
var urlCredentials = regexp.MustCompile(`://[^/]*@`)

// localFlags returns the flags that override the chart's when the service runs outside a pod.
func localFlags(deps *dependencies, service, volumeDir string) ([]string, error) {
	healthAddress, healthErr := testenv.FreeAddress()
	metricsAddress, metricsErr := testenv.FreeAddress()
	if err := errors.Join(healthErr, metricsErr); err != nil {
		return nil, err
	}

	flags := []string{
		"--kubeconfig", deps.Kubeconfig,
		"--health-address", healthAddress,
		"--metrics-address", metricsAddress,
	}
	if service == "catalog" {
		flags = append(flags, "--data-dir", volumeDir)
	}
	// The demo's URL carries the event subscriber's credentials, but each service has a separate NATS user.
	natsURL := urlCredentials.ReplaceAllString(deps.NATS, "://")
	return append(flags, "--nats-url", natsURL), nil
}
