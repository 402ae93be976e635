# A stand-in for the original operator's CRD: its names, and a schema that keeps whatever is stored.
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
