# What the original operator leaves behind: a scan with its stored status, and a Job.
apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata: {name: scan-prod, namespace: kusari-operator}
spec:
  target: {namespaces: [default], labelSelector: null, kinds: []}
  schedule: {cron: "0 */6 * * *", interval: null}
  mikebomImage: reg.test/mikebom:v0.1.0-alpha.57
  scanFormat: cyclonedx-json
  output: {type: pvc, pvc: {claimName: sbom-scratch, pathPrefix: null}, s3: null, oci: null}
status:
  conditions:
    - {type: Ready, status: "True", reason: ScanCompleted, message: null, lastTransitionTime: null}
  lastReconciledAt: "2026-01-02T03:04:05.123456789+00:00"
  lastScanCompletedAt: "2026-01-02T03:04:05+00:00"
  nextScheduledScanAt: null
  scannedImages:
    - {imageRef: "reg.test/app:1", resolvedSha: null, sbomLocation: "pvc://sbom-scratch/0123abc.json", completedAt: "2026-01-02T03:04:05+00:00"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: nsscan-scan-prod-0123abc
  namespace: kusari-operator
  labels: {kusari.dev/namespace-scan: scan-prod, kusari.dev/image-ref-hash: 0123abc}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: c, image: reg.test/any}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: someone-elses
  namespace: kusari-operator
  labels: {kusari.dev/namespace-scan: scan-prod}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: c, image: reg.test/any}]
