package watch

import (
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/informers"
)

// checkInformers says why the scope cannot be resolved yet: either an informer has a problem, or one is still
// loading. A denied permission takes precedence over other errors.
func (c *cluster) checkInformers() (problem *condition.Problem, loading bool) {
	for _, key := range c.keys {
		state := c.states[key]
		switch {
		case state.Synced, c.canIgnoreError(key, state):
			continue
		case state.Forbidden():
			return c.forbiddenProblem(key), false
		case state.Err == nil:
			loading = true
		case problem == nil:
			problem = c.readProblem(key, state.Err)
		}
	}
	return problem, loading && problem == nil
}

// canIgnoreError reports whether an informer has failed but only adds detail. Without such informers, a
// workload is named after its nearest owner, an image gets the default platform, a namespace gives no owner, and
// status warns that idle workloads are not known.
func (c *cluster) canIgnoreError(key informers.Key, state informers.State) bool {
	neededForSelector := key.Resource == informers.Namespaces && c.target.NamespaceSelector != nil
	if c.inScope(key) || neededForSelector {
		return false
	}
	// A workload kind can fail for good in other ways too, for example if its CRD is not installed.
	// The watch of one namespace uses a deprecated path, which an API server may stop serving.
	oneNamespace := key.Resource == informers.Namespaces && key != namespacesKey
	return state.Forbidden() || (state.Err != nil && (key.Templates != nil || oneNamespace))
}

func (c *cluster) forbiddenProblem(key informers.Key) *condition.Problem {
	fix := "Let its ServiceAccount list and watch them."
	if !c.clusterWide {
		fix = "List the targets by name, and add each to the chart's watchNamespaces."
	}
	return &condition.Problem{
		Reason:  kusari.ReasonRBACInsufficient,
		Message: fmt.Sprintf("The watcher may not read %s, so nothing is scanned. %s", c.describe(key), fix),
	}
}

func (c *cluster) readProblem(key informers.Key, err error) *condition.Problem {
	cause := redact.Text(err.Error(), 300)
	return &condition.Problem{
		Reason:  kusari.ReasonNotYetReconciled,
		Message: fmt.Sprintf("The watcher could not read %s, and keeps trying: %s", c.describe(key), cause),
	}
}

// describe names an informer's objects in a message.
func (c *cluster) describe(key informers.Key) string {
	resource := key.Resource.GroupResource().String()
	switch {
	case key.Namespace != metav1.NamespaceAll:
		return fmt.Sprintf("%s in namespace %q", resource, key.Namespace)
	case c.inScope(key):
		return resource + " in every namespace"
	default:
		return resource
	}
}

// warnings names the target namespaces that do not exist, and the kinds whose idle workloads are not known.
func (c *cluster) warnings() (warnings []condition.Problem) {
	if missing := c.missingNamespaces(); len(missing) > 0 {
		const format = "These target namespaces do not exist: %s. Check spec.target.namespaces."
		warnings = append(warnings, condition.Problem{
			Reason:  kusari.WarningNamespaceNotFound,
			Message: fmt.Sprintf(format, joinNames(missing)),
		})
	}
	if unreadable := c.unreadableKinds(); len(unreadable) > 0 {
		const format = "The watcher cannot read %s, so such workloads are not known while they have no pod. " +
			"Let its ServiceAccount list and watch them."
		warnings = append(warnings, condition.Problem{
			Reason:  kusari.WarningKindNotReadable,
			Message: fmt.Sprintf(format, joinNames(unreadable)),
		})
	}
	return warnings
}

func (c *cluster) missingNamespaces() (missing []string) {
	namespaces := c.states[namespacesKey]
	for _, name := range c.target.Namespaces {
		if namespaces.Synced && namespaces.Get("", name) == nil {
			missing = append(missing, name)
		}
	}
	return missing
}

func (c *cluster) unreadableKinds() (unreadable []string) {
	for _, key := range c.keys {
		state := c.states[key]
		// A kind whose CRD is not installed has no workloads, so nothing is missed.
		if key.Templates != nil && !state.Synced && !apierrors.IsNotFound(state.Err) {
			unreadable = append(unreadable, key.Resource.GroupResource().String())
		}
	}
	return unreadable
}

func joinNames(names []string) string {
	slices.Sort(names)
	return redact.Text(strings.Join(slices.Compact(names), ", "), 500)
}
