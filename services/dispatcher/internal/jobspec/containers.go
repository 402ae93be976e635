package jobspec

import (
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
)

// The names of the containers, in the order in which they run.
const (
	PullContainer   = "init-pull"
	ScanContainer   = "mikebom-scan"
	UploadContainer = "output-upload"
)

const (
	caDir    = "/etc/stocktake/ca"
	cacheDir = "/layer-cache"

	// reportToDispatcher makes a container write its report to its termination message.
	reportToDispatcher = "--report=" + corev1.TerminationMessagePathDefault
	// reportToUpload makes the container that pulls also leave its report for the upload container.
	reportToUpload = "--report=" + task.PullReportFile
)

// podBuilder adds containers and their volumes to a pod spec.
type podBuilder struct {
	spec     *corev1.PodSpec
	settings Settings
	request  Request
}

func (p podBuilder) addContainers() {
	if p.request.Task.Check {
		check := p.stocktakeContainer(UploadContainer, p.settings.TransferImage, "check", reportToDispatcher)
		p.addPullCredentials(&check)
		p.addCacheToken(&check)
		p.addOutput(&check)
		p.spec.Containers = []corev1.Container{check}
		return
	}

	if p.request.hasCustomScanner() {
		scanner := p.customScanner()
		puller := p.stocktakeContainer(PullContainer, p.settings.TransferImage, "pull", reportToDispatcher, reportToUpload)
		p.addPullCredentials(&puller)
		p.addCacheToken(&puller)
		p.spec.InitContainers = []corev1.Container{puller, scanner}
	} else {
		scanner := p.builtInScanner()
		p.addPullCredentials(&scanner)
		p.addCacheToken(&scanner)
		p.spec.InitContainers = []corev1.Container{scanner}
	}

	upload := p.stocktakeContainer(UploadContainer, p.settings.TransferImage, "upload", reportToDispatcher)
	p.addOutput(&upload)
	p.spec.Containers = []corev1.Container{upload}
}

func (p podBuilder) builtInScanner() corev1.Container {
	ref := p.request.Task.Image.Refs[0]
	args := p.scannerArgs("--image", ref, "--image-src", "remote", reportToDispatcher, reportToUpload)
	scanner := p.stocktakeContainer(ScanContainer, p.settings.ScannerImage, args...)
	if p.request.UseCache {
		p.addLayerCache(&scanner)
	}
	return scanner
}

// customScanner reads the tarball that the pull container saved. It gets neither the task nor any credentials.
func (p podBuilder) customScanner() corev1.Container {
	args := p.scannerArgs("--image", task.TarballFile)
	scanner := p.baseContainer(ScanContainer, p.request.Spec.ScannerImage, args...)
	if p.settings.Proxy.NoCredentials {
		p.addProxy(&scanner)
	}
	return scanner
}

// scannerArgs returns a scanner's command line, which ends with the scan's job.scannerArgs.
func (p podBuilder) scannerArgs(imageArgs ...string) []string {
	format := string(p.request.Task.Format)
	file := path.Join(task.OutDir, p.request.Task.OutFile())
	command := []string{"sbom", "scan", "--format", format, "--output", format + "=" + file}
	return slices.Concat(command, imageArgs, p.request.Spec.Job.ScannerArgs)
}

// baseContainer returns a container with writable scratch directories and the CA bundle.
func (p podBuilder) baseContainer(name, image string, args ...string) corev1.Container {
	c := corev1.Container{
		Name:                     name,
		Image:                    image,
		Resources:                p.settings.Pod.Resources,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	for _, arg := range args {
		c.Args = append(c.Args, escapeVariables(arg))
	}

	p.addEmptyDir(&c, "workdir", path.Dir(task.OutDir))
	p.addEmptyDir(&c, "tmp-"+name, "/tmp")

	if bundle := p.settings.CABundle; bundle != "" {
		setEnv(&c, "SSL_CERT_DIR", caDir+":/etc/ssl/certs")
		p.mount(&c, corev1.VolumeMount{Name: "ca", MountPath: caDir, ReadOnly: true}, corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: bundle}},
		})
	}
	return c
}

// stocktakeContainer returns a container for one of Stocktake's programs. In addition to what baseContainer
// provides, it gets the task, the volume for the pull report, and the proxy.
func (p podBuilder) stocktakeContainer(name, image string, args ...string) corev1.Container {
	c := p.baseContainer(name, image, args...)
	c.ImagePullPolicy = p.settings.Pod.ImagePullPolicy
	c.Env = append(c.Env, corev1.EnvVar{Name: task.EnvVar, ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + task.Annotation + "']"},
	}})
	p.addEmptyDir(&c, "pulled", path.Dir(task.PullReportFile))
	p.addProxy(&c)

	// A soft limit of 90% makes Go collect garbage before the container is OOM-killed.
	if limit := c.Resources.Limits.Memory().Value(); limit > 0 {
		setEnv(&c, "GOMEMLIMIT", strconv.FormatInt(limit/10*9, 10))
	}
	return c
}

func (p podBuilder) addLayerCache(scanner *corev1.Container) {
	cache := p.settings.Cache
	scanner.Args = append(scanner.Args, "--cache-dir="+cacheDir)
	if !cache.Size.IsZero() {
		scanner.Args = append(scanner.Args, "--cache-size="+cache.Size.String())
	}
	p.mount(scanner, corev1.VolumeMount{Name: "layer-cache", MountPath: cacheDir}, corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: cache.ClaimName},
	})
}

func (p podBuilder) addProxy(c *corev1.Container) {
	if secret := p.settings.Proxy.Secret; secret != "" {
		addEnvFromSecret(c, secret)
	}
}

func (p podBuilder) addEmptyDir(c *corev1.Container, name, dir string) {
	volume := &corev1.EmptyDirVolumeSource{}
	if !p.settings.Scratch.IsZero() {
		volume.SizeLimit = &p.settings.Scratch.Quantity
	}
	p.mount(c, corev1.VolumeMount{Name: name, MountPath: dir}, corev1.VolumeSource{EmptyDir: volume})
}

// mount also adds the volume to the pod, unless another container has already added it.
func (p podBuilder) mount(c *corev1.Container, mount corev1.VolumeMount, source corev1.VolumeSource) {
	c.VolumeMounts = append(c.VolumeMounts, mount)
	if !slices.ContainsFunc(p.spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
		p.spec.Volumes = append(p.spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: source})
	}
}

func setEnv(c *corev1.Container, name, value string) {
	c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: escapeVariables(value)})
}

func addEnvFromSecret(c *corev1.Container, secret string) {
	c.EnvFrom = append(c.EnvFrom, corev1.EnvFromSource{
		SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret}},
	})
}

// escapeVariables keeps kubelet from expanding $(VARIABLE) in text that a user wrote.
func escapeVariables(text string) string { return strings.ReplaceAll(text, "$", "$$") }
