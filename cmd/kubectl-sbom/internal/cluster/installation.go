package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ComponentLabel holds the component of one of the chart's Deployments or pods, such as "catalog".
const ComponentLabel = "app.kubernetes.io/component"

// defaultReleaseNamespace is tried for a user who may not list Deployments in all namespaces.
const defaultReleaseNamespace = "stocktake"

var chartLabels = client.MatchingLabels{"app.kubernetes.io/name": "stocktake"}

// Installation is one release of the Helm chart.
type Installation struct {
	Namespace   string
	Deployments []appsv1.Deployment
}

// Installation finds the release by the labels of its Deployments.
func (c *Cluster) Installation(ctx context.Context) (*Installation, error) {
	if c.installation != nil {
		return c.installation, nil
	}

	var list appsv1.DeploymentList
	err := c.List(ctx, &list, chartLabels, client.InNamespace(c.flags.releaseNamespace))
	if apierrors.IsForbidden(err) && c.flags.releaseNamespace == "" {
		err = c.List(ctx, &list, chartLabels, client.InNamespace(defaultReleaseNamespace))
	}
	if err != nil {
		return nil, fmt.Errorf("looking for Stocktake; without access to its namespace, use --catalog: %w", err)
	}
	if len(list.Items) == 0 {
		return nil, errors.New("found no installation of Stocktake: install its chart, or correct --stocktake-namespace")
	}

	namespace := list.Items[0].Namespace
	if slices.ContainsFunc(list.Items, func(d appsv1.Deployment) bool { return d.Namespace != namespace }) {
		return nil, errors.New("several namespaces have Stocktake's Deployments: choose one with --stocktake-namespace")
	}
	c.installation = &Installation{Namespace: namespace, Deployments: list.Items}
	return c.installation, nil
}

// Deployment returns a component's first Deployment, or nil if it has none.
func (i *Installation) Deployment(component string) *appsv1.Deployment {
	for j := range i.Deployments {
		if i.Deployments[j].Labels[ComponentLabel] == component {
			return &i.Deployments[j]
		}
	}
	return nil
}

// Flag returns the value of a command-line flag in a component's Deployment, or "" if the flag is not set.
func (i *Installation) Flag(component, name string) string {
	deployment := i.Deployment(component)
	if deployment == nil {
		return ""
	}

	// If a flag is repeated, the last value wins.
	for _, arg := range slices.Backward(deployment.Spec.Template.Spec.Containers[0].Args) {
		if value, ok := strings.CutPrefix(arg, "--"+name+"="); ok {
			return strings.ReplaceAll(value, "$$", "$") // the kubelet does the same
		}
	}
	return ""
}

// Pods returns a component's pods, except those that are being deleted.
func (c *Cluster) Pods(ctx context.Context, component string) ([]corev1.Pod, error) {
	installation, err := c.Installation(ctx)
	if err != nil {
		return nil, err
	}

	var list corev1.PodList
	ofComponent := client.MatchingLabels{ComponentLabel: component}
	err = c.List(ctx, &list, client.InNamespace(installation.Namespace), chartLabels, ofComponent)
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }), err
}

// IsPodReady reports whether the pod's Ready condition is true.
func IsPodReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
