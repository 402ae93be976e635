package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
)

// maxMissingPermissions limits how many missing permissions are listed.
const maxMissingPermissions = 8

// permission is an RBAC rule that a service cannot work without.
type permission struct {
	// verbs is a comma-separated list.
	verbs string
	group string
	// resource may name a subresource after a slash.
	resource string
	// releaseNamespaceOnly is false if the service needs the rule in every namespace that it watches.
	releaseNamespaceOnly bool
	// nameFlag is the service's flag that names the one object that it needs, if it needs only one.
	nameFlag string
}

var requiredPermissions = map[string][]permission{
	"watcher": {
		{verbs: "list,watch", resource: "pods"},
		{verbs: "list,watch", group: "kusari.dev", resource: "namespacescans"},
		{verbs: "list,watch", group: "apps", resource: "replicasets"},
		{verbs: "list,watch", group: "apps", resource: "deployments"},
		{verbs: "list,watch", group: "batch", resource: "jobs"},
		{verbs: "list,watch", group: "batch", resource: "cronjobs"},
	},
	"scheduler": {
		{verbs: "create", group: "coordination.k8s.io", resource: "leases", releaseNamespaceOnly: true},
	},
	"dispatcher": {
		{verbs: "get", group: "kusari.dev", resource: "namespacescans"},
		{verbs: "get,list,watch", group: "stocktake.dev", resource: "imagescans"},
		{verbs: "list,watch,create,delete", group: "batch", resource: "jobs", releaseNamespaceOnly: true},
		{verbs: "get,create,delete", resource: "secrets", releaseNamespaceOnly: true},
		{verbs: "list,watch", resource: "pods", releaseNamespaceOnly: true},
	},
	"aggregator": {
		{verbs: "list,watch", group: "kusari.dev", resource: "namespacescans"},
		{verbs: "update", group: "kusari.dev", resource: "namespacescans/status"},
		{verbs: "list,watch,create,update,delete", group: "stocktake.dev", resource: "imagescans"},
		{verbs: "list,watch,create,update,delete", group: "stocktake.dev", resource: "workloadslices"},
	},
	"catalog": {
		{verbs: "list,watch", group: "kusari.dev", resource: "namespacescans"},
		{verbs: "list,watch,patch", group: "stocktake.dev", resource: "imagescans"},
		{verbs: "list,watch", group: "stocktake.dev", resource: "workloadslices"},
		{verbs: "get", resource: "secrets", releaseNamespaceOnly: true},
		{verbs: "list,watch", group: "coordination.k8s.io", resource: "leases", releaseNamespaceOnly: true},
		{verbs: "list,watch", group: "stocktake.dev", resource: "vulnerabilityexceptions"},
	},
	"matcher": {
		{verbs: "get", resource: "secrets", releaseNamespaceOnly: true, nameFlag: "catalog-secret"},
	},
}

func (d *doctor) checkPermissions(ctx context.Context) {
	const check = "permissions"
	var missing []string
	for component, permissions := range requiredPermissions {
		for _, required := range permissions {
			denials, err := d.reviewPermission(ctx, component, required)
			if err != nil {
				d.reportError(check, err)
				return
			}
			missing = append(missing, denials...)
		}
	}

	if len(missing) == 0 {
		d.report(OK, check, "Each service has the permissions that it needs.")
		return
	}
	slices.Sort(missing)
	missing = missing[:min(len(missing), maxMissingPermissions)]
	d.report(Failed, check, "%s. Restore the chart's roles with helm upgrade.", strings.Join(missing, "; "))
}

// reviewPermission returns a message for each verb and namespace that the component's ServiceAccount is denied.
func (d *doctor) reviewPermission(ctx context.Context, component string, required permission) ([]string, error) {
	deployment := d.installation.Deployment(component)
	if deployment == nil {
		return nil, nil
	}
	// Without the flag this is [""], which stands for all namespaces.
	namespaces := strings.Split(d.installation.Flag(component, "watch-namespaces"), ",")
	if required.releaseNamespaceOnly {
		namespaces = []string{deployment.Namespace}
	}
	resource, subresource, _ := strings.Cut(required.resource, "/")

	var denials []string
	for _, namespace := range namespaces {
		for verb := range strings.SplitSeq(required.verbs, ",") {
			review := accessReviewFor(deployment, &authorizationv1.ResourceAttributes{
				Namespace:   namespace,
				Verb:        verb,
				Group:       required.group,
				Resource:    resource,
				Subresource: subresource,
				Name:        d.installation.Flag(component, required.nameFlag),
			})
			if err := d.Create(ctx, review); err != nil {
				return nil, err
			}
			if !review.Status.Allowed {
				denials = append(denials, fmt.Sprintf("The %s may not %s %s in %s",
					component, verb, required.resource, cmp.Or(namespace, "all namespaces")))
			}
		}
	}
	return denials, nil
}

func accessReviewFor(
	deployment *appsv1.Deployment, action *authorizationv1.ResourceAttributes,
) *authorizationv1.SubjectAccessReview {
	namespace := deployment.Namespace
	return &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + namespace + ":" + deployment.Spec.Template.Spec.ServiceAccountName,
		Groups:             []string{"system:authenticated", "system:serviceaccounts", "system:serviceaccounts:" + namespace},
		ResourceAttributes: action,
	}}
}
