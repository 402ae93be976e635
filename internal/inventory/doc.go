// Package inventory converts Kubernetes objects to the types of pkg/catalogapi, and decides the verdict of a search.
//
// Its callers read the NamespaceScans, ImageScans and WorkloadSlices that the aggregator writes, and pass them in.
// The catalog reads them from its informer cache, and kubectl sbom reads them from the API server. Both use this
// package so that they describe an image or a scan in the same way.
//
// ImagesOf turns ImageScans into Images, and SummarizeScan turns a NamespaceScan into a Scan. Decide turns the number
// of matches and the Gaps of a search into a Verdict. NamespaceGaps lists the namespaces that the scans leave out.
package inventory
