package jobspec

import (
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
)

// The containers, in the order that they run.
const (
	PullContainer   = "init-pull"
	ScanContainer   = "mikebom-scan"
	UploadContainer = "output-upload"
)

const (
	caDir      = "/etc/stocktake/ca"
	cacheDir   = "/layer-cache"
	reportFlag = "--report=" + corev1.TerminationMessagePathDefault
	pulledFlag = "--report=" + task.PullReportFile
)

// pod adds containers and their volumes to a spec.
type pod struct {
	*corev1.PodSpec
	settings Settings
}

func addContainers(spec *corev1.PodSpec, settings Settings, request Request) {
	p, t := pod{spec, settings}, request.Task
	file := path.Join(task.OutDir, t.OutFile())
	scan := []string{"sbom", "scan", "--format", string(t.Format), "--output", string(t.Format) + "=" + file}
	if args := request.Plan.Job.ScannerArgs; request.Plan.ScannerImage == "" {
		scan = append(scan, "--image", t.Image.Refs[0], "--image-src", "remote", reportFlag, pulledFlag)
		spec.InitContainers = []corev1.Container{p.ours(ScanContainer, settings.ScannerImage, append(scan, args...)...)}
		if request.Cache {
			p.connectCache(&spec.InitContainers[0])
		}
	} else {
		scanner := p.container(ScanContainer, request.Plan.ScannerImage, append(append(scan, "--image", task.TarballFile), args...)...)
		if settings.Proxy.Open {
			p.connectProxy(&scanner)
		}
		spec.InitContainers = []corev1.Container{p.ours(PullContainer, settings.TransferImage, "pull", reportFlag, pulledFlag), scanner}
	}
	p.connectRegistry(&spec.InitContainers[0], request)
	upload := p.ours(UploadContainer, settings.TransferImage, "upload", reportFlag)
	p.connectStore(&upload, request)
	spec.Containers = []corev1.Container{upload}
}

// container has what a scanner needs, and is all that a user's scanner gets.
func (p pod) container(name, image string, args ...string) corev1.Container {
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
		c.Args = append(c.Args, literal(arg))
	}
	p.scratch(&c, "workdir", path.Dir(task.OutDir))
	p.scratch(&c, "tmp-"+name, "/tmp")
	if bundle := p.settings.CABundle; bundle != "" {
		setEnv(&c, "SSL_CERT_DIR", caDir+":/etc/ssl/certs")
		p.mount(&c, corev1.VolumeMount{Name: "ca", MountPath: caDir, ReadOnly: true}, corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: bundle}},
		})
	}
	return c
}

// ours is a container of Stocktake's, which reads the task.
func (p pod) ours(name, image string, args ...string) corev1.Container {
	c := p.container(name, image, args...)
	c.ImagePullPolicy = p.settings.Pod.ImagePullPolicy
	c.Env = append(c.Env, corev1.EnvVar{Name: task.EnvVar, ValueFrom: &corev1.EnvVarSource{
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + task.Annotation + "']"},
	}})
	p.scratch(&c, "pulled", path.Dir(task.PullReportFile))
	p.connectProxy(&c)
	if limit := c.Resources.Limits.Memory().Value(); limit > 0 { // Go then collects garbage before it is killed for it
		setEnv(&c, "GOMEMLIMIT", strconv.FormatInt(limit/10*9, 10))
	}
	return c
}

func (p pod) scratch(c *corev1.Container, name, dir string) {
	volume := &corev1.EmptyDirVolumeSource{}
	if !p.settings.Scratch.IsZero() {
		volume.SizeLimit = &p.settings.Scratch.Quantity
	}
	p.mount(c, corev1.VolumeMount{Name: name, MountPath: dir}, corev1.VolumeSource{EmptyDir: volume})
}

func (p pod) mount(c *corev1.Container, mount corev1.VolumeMount, source corev1.VolumeSource) {
	c.VolumeMounts = append(c.VolumeMounts, mount)
	if !slices.ContainsFunc(p.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
		p.Volumes = append(p.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: source})
	}
}

func setEnv(c *corev1.Container, name, value string) {
	c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: literal(value)})
}

// literal keeps kubelet from expanding $(VARIABLE) in a user's text.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }
