// Package admit is the webhook, which gives a pod that has opted in its variables.
package admit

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

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podlife"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/vault"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/want"
)

// timeout is below the API server's, so that whoever creates the pod is told that Vault is the cause.
const timeout = 8 * time.Second

// Webhook handles the creation of pods.
type Webhook struct {
	Vault *vault.Client
	// Mount is the secrets engine of a pod that names none.
	Mount string
	// NRI is false in legacy mode, which writes the credentials themselves into the pod.
	NRI bool
}

// Handle implements admission.Handler.
func (w *Webhook) Handle(ctx context.Context, request admission.Request) admission.Response {
	var pod corev1.Pod
	if err := json.Unmarshal(request.Object.Raw, &pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	pod.Namespace = request.Namespace
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	wants, err := w.admit(ctx, &pod, ptr.Deref(request.DryRun, false))
	if err != nil {
		return admission.Denied(strings.ReplaceAll(err.Error(), "\n", ". "))
	}
	return admission.Patched("", patch(&pod, wants)...)
}

// admit changes the pod's annotations, and returns the variables to add.
func (w *Webhook) admit(ctx context.Context, pod *corev1.Pod, dryRun bool) ([]want.Want, error) {
	wants, err := want.Parse(pod, w.Mount)
	if err != nil {
		return nil, err
	}
	account, id := podlife.Account(pod), string(uuid.NewUUID())
	var entries []mapping.Entry
	for _, wanted := range wants {
		if wanted.Path != "" && !w.NRI {
			return nil, fmt.Errorf("%s is not read in legacy mode, which would write it into the pod: turn on the chart's injector.nri.enabled", wanted.Path)
		} else if err := w.Vault.Authorize(ctx, wanted.Role, pod.Namespace, account); err != nil {
			return nil, err
		}
		entries = append(entries, wanted.Entry)
	}
	delete(pod.Annotations, mapping.Annotation)
	delete(pod.Annotations, mapping.RequestAnnotation)
	if err := requirePlugin(pod.Annotations, w.NRI); err != nil {
		return nil, err
	}
	if w.NRI {
		m := mapping.Mapping{Schema: mapping.Schema, Entry: entries[0], More: entries[1:], RequestID: id, Namespace: pod.Namespace, ServiceAccount: account}
		pod.Annotations[mapping.Annotation] = m.Encode()
		return wants, nil
	} else if dryRun {
		return wants, nil
	}
	pod.Annotations[mapping.RequestAnnotation] = id
	return wants, w.fill(ctx, id, vault.Pod{Namespace: pod.Namespace, ServiceAccount: account}, wants)
}

// fill replaces the placeholders at once. If no pod comes of it, the keeper revokes what was issued.
func (w *Webhook) fill(ctx context.Context, id string, pod vault.Pod, wants []want.Want) error {
	for _, wanted := range wants {
		values := mapping.Values{}
		credential, err := w.Vault.Issue(ctx, id, pod, wanted.Source)
		if err == nil {
			err = values.Add(wanted.Entry, credential.Secret)
		}
		if err != nil {
			return err
		}
		for i, variable := range wanted.Env {
			wanted.Env[i].Value = values.Substitute(variable.Value, literal)
		}
	}
	return nil
}

// literal keeps kubelet from expanding a $ in a value.
var literal = strings.NewReplacer("$", "$$")
