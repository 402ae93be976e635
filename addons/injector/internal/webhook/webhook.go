// Package webhook is the mutating webhook that adds environment variables for Vault credentials to a new pod.
package webhook

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/annotation"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podstate"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
)

// timeout is shorter than the API server's webhook timeout, so the pod's creator gets an error that names Vault.
const timeout = 8 * time.Second

// escapeDollars stops the kubelet from expanding $(NAME) in the value of an environment variable.
var escapeDollars = strings.NewReplacer("$", "$$")

// PodMutator handles the creation of pods that have the injector's label.
type PodMutator struct {
	Vault *vault.Client
	// DefaultMount is the mount path of the secrets engine for pods that do not specify one.
	DefaultMount string
	// NRI is true if pods get placeholders, which the node plugin replaces. It is false in legacy mode, in which the
	// webhook writes the credentials into the pod's spec.
	NRI bool
}

// Handle implements admission.Handler.
func (m *PodMutator) Handle(ctx context.Context, request admission.Request) admission.Response {
	var pod corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	pod.Namespace = request.Namespace

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	credentials, err := m.admit(ctx, &pod, ptr.Deref(request.DryRun, false))
	if err != nil {
		return admission.Denied(strings.ReplaceAll(err.Error(), "\n", ". "))
	}
	return admission.Patched("", buildPatch(&pod, credentials)...)
}

// admit updates the pod's annotations, and returns the credentials whose environment variables the pod must get.
func (m *PodMutator) admit(ctx context.Context, pod *corev1.Pod, dryRun bool) ([]annotation.Credential, error) {
	credentials, err := annotation.Parse(pod, m.DefaultMount)
	if err != nil {
		return nil, err
	}
	if err := m.authorize(ctx, pod, credentials); err != nil {
		return nil, err
	}

	// A pod that was copied from an admitted pod still has the annotations of that admission.
	delete(pod.Annotations, mapping.Annotation)
	delete(pod.Annotations, mapping.RequestIDAnnotation)
	if err := setPluginRequired(pod.Annotations, m.NRI); err != nil {
		return nil, err
	}

	requestID := string(uuid.NewUUID())
	if m.NRI {
		pod.Annotations[mapping.Annotation] = newMapping(pod, requestID, credentials).Encode()
		return credentials, nil
	}
	if dryRun {
		return credentials, nil
	}
	pod.Annotations[mapping.RequestIDAnnotation] = requestID
	return credentials, m.issueInline(ctx, pod, requestID, credentials)
}

func (m *PodMutator) authorize(ctx context.Context, pod *corev1.Pod, credentials []annotation.Credential) error {
	// A new pod has no address, and its creator can write anything in its status. The node plugin checks the address.
	subject := vault.Subject{
		Namespace:        pod.Namespace,
		ServiceAccount:   podstate.ServiceAccount(pod),
		AddressesPending: m.NRI,
	}
	for _, credential := range credentials {
		if credential.Path != "" && !m.NRI {
			return fmt.Errorf("%s is not read in legacy mode, which would write it into the pod: "+
				"turn on the chart's injector.nri.enabled", credential.Path)
		}
		if err := m.Vault.Authorize(ctx, credential.Role, subject); err != nil {
			return err
		}
	}
	return nil
}

func newMapping(pod *corev1.Pod, requestID string, credentials []annotation.Credential) *mapping.Mapping {
	m := &mapping.Mapping{
		Schema:         mapping.Schema,
		Entry:          credentials[0].Entry,
		RequestID:      requestID,
		Namespace:      pod.Namespace,
		ServiceAccount: podstate.ServiceAccount(pod),
	}
	for _, credential := range credentials[1:] {
		m.More = append(m.More, credential.Entry)
	}
	return m
}

// issueInline issues the credentials now, and replaces the placeholders in their environment variables. If the pod is
// never created, the lease controller revokes the credentials.
func (m *PodMutator) issueInline(
	ctx context.Context, pod *corev1.Pod, requestID string, credentials []annotation.Credential,
) error {
	podRef := vault.PodRef{Namespace: pod.Namespace, ServiceAccount: podstate.ServiceAccount(pod)}
	for _, credential := range credentials {
		issued, err := m.Vault.Issue(ctx, requestID, podRef, credential.Source)
		if err != nil {
			return err
		}
		values := mapping.Values{}
		if err := values.Add(credential.Entry, issued.Secret); err != nil {
			return err
		}

		for i, variable := range credential.Env {
			credential.Env[i].Value = values.Substitute(variable.Value, escapeDollars)
		}
	}
	return nil
}
