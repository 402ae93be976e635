# A minimal version of the original operator's CRD. It has the same names, and its schema prunes nothing.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: namespacescans.kusari.dev}
spec:
  group: kusari.dev
  scope: Namespaced
  names: {kind: NamespaceScan, plural: namespacescans, singular: namespacescan, shortNames: [nsscan]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
