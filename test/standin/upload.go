package standin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/catalogupload"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// PackageName is the one package in each document that SBOM returns.
const PackageName = "stand-in"

// SBOM returns a CycloneDX document whose only package has this version.
func SBOM(version string) []byte {
	const format = `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"type":"library","name":%q,"version":%q}]}`
	return fmt.Appendf(nil, format, PackageName, version)
}

// upload stands in for the upload container, and returns its report. Unlike that container, it tries only once.
func (n *Node) upload(ctx context.Context, pod *corev1.Pod, t *task.Task, outcome Outcome) report.Report {
	run := n.store
	if t.Check {
		run = n.check
	}
	result, err := run(ctx, pod, t, outcome)

	needsCatalog := t.Output.Type == kusari.OutputCatalog || t.Copy
	switch {
	case err == nil || !needsCatalog:
		return result
	case errors.Is(err, catalogupload.ErrUnavailable):
		return report.Report{Failure: report.Permanent(stocktake.ReasonCatalogUnavailable, "%v", err)}
	}
	return report.Report{Failure: report.Permanent(stocktake.ReasonUploadFailed, "%v", err)}
}

// store returns the report of a scan, and the result of sending its SBOM to the catalog.
func (n *Node) store(ctx context.Context, pod *corev1.Pod, t *task.Task, outcome Outcome) (report.Report, error) {
	if outcome.Kept {
		return kept(t.Previous), nil
	}
	sbom := outcome.SBOM
	if sbom == nil {
		sbom = SBOM(pod.Name)
	}
	digest, checksum := ManifestOf(t), output.Checksum(sbom)
	n.outputs.Store(checksum, sbom)
	result := report.Report{
		Image:  &report.Image{ResolvedDigest: digest, ManifestDigest: digest, Platform: t.Image.Platform},
		Stored: &report.Stored{Checksum: checksum, PackageCount: 7, Revision: outcome.Revision},
	}

	catalog, err := n.catalogOf(ctx, pod, t)
	if err != nil {
		return result, err
	}
	if err := catalog.Put(ctx, checksum, sbom); err != nil || outcome.Record == nil {
		return result, err
	}
	return result, catalog.PutRecord(ctx, checksum, bytes.NewReader(outcome.Record))
}

// check returns the report of a check, and the result of its requests to the catalog.
func (n *Node) check(ctx context.Context, pod *corev1.Pod, t *task.Task, outcome Outcome) (report.Report, error) {
	if outcome.Outdated != nil {
		return report.Report{Outdated: outcome.Outdated}, nil
	}
	result, checksum := kept(t.Previous), t.Previous.Checksum
	catalog, err := n.catalogOf(ctx, pod, t)
	if err != nil {
		return result, err
	}
	has, err := catalog.Has(ctx, checksum)
	if has || err != nil {
		return result, err
	}

	sbom, inOutput := n.outputs.Load(checksum)
	if !inOutput || t.Output.Type == kusari.OutputCatalog {
		return report.Report{Outdated: &report.Outdated{Lost: true}}, nil
	}
	return result, catalog.Put(ctx, checksum, sbom.([]byte))
}

func kept(sbom *stocktake.SBOM) report.Report {
	return report.Report{
		Image: &report.Image{
			ResolvedDigest: sbom.ResolvedDigest,
			ManifestDigest: sbom.ManifestDigest,
			Platform:       sbom.Platform,
		},
		Stored: &report.Stored{Checksum: sbom.Checksum, PackageCount: sbom.PackageCount, Kept: true},
	}
}

// catalogOf returns a client with the token and the certificate that the upload container mounts.
func (n *Node) catalogOf(ctx context.Context, pod *corev1.Pod, t *task.Task) (*catalogupload.Client, error) {
	mounts := pod.Spec.Containers[0].VolumeMounts
	mount := slices.IndexFunc(mounts, func(m corev1.VolumeMount) bool { return m.MountPath == task.CatalogDir })
	if t.CatalogURL == "" || mount < 0 {
		return nil, errors.New("the Job was given no catalog")
	}
	volume := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mounts[mount].Name })

	var secret corev1.Secret
	key := client.ObjectKey{Namespace: pod.Namespace, Name: pod.Spec.Volumes[volume].Secret.SecretName}
	if err := n.cluster.Get(ctx, key, &secret); err != nil {
		return nil, err
	}
	token := string(secret.Data[catalogupload.TokenKey])
	return catalogupload.NewClient(t.CatalogURL, secret.Data[catalogupload.CertificateKey], token)
}
