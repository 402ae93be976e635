package rig

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/stocktake-k8s/stocktake/internal/runtime/natsauth"
	"github.com/stocktake-k8s/stocktake/internal/testenv/natsd"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

func (r *Rig) startNATS() error {
	if err := r.InitNATS(); err != nil {
		return err
	}
	var err error
	r.NATS, err = natsd.StartGroup(filepath.Join(r.Dir, "nats"), filepath.Join(r.Dir, "nats.conf"))
	return err
}

// InitNATS runs the init container of the chart's NATS, which writes the configuration and certificates into Dir.
func (r *Rig) InitNATS() error {
	var statefulSet appsv1.StatefulSet
	if err := r.getFromRelease("stocktake-nats", &statefulSet); err != nil {
		return err
	}
	pod := statefulSet.Spec.Template.Spec
	kubeconfig, err := r.KubeconfigOf(r.namespace, pod.ServiceAccountName)
	if err != nil {
		return err
	}

	command := exec.Command(filepath.Join(Binaries, "natsinit"), append(pod.InitContainers[0].Args, "--dir", r.Dir)...)
	command.Env = []string{"KUBECONFIG=" + kubeconfig}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

// ConnectNATS connects as one of the chart's NATS users, or as natsd.Admin.
func (r *Rig) ConnectNATS(user string, options ...nats.Option) (*nats.Conn, error) {
	password := natsd.Admin
	if user != natsd.Admin {
		var secret corev1.Secret
		if err := r.getFromRelease("stocktake-nats-"+user, &secret); err != nil {
			return nil, err
		}
		password = strings.TrimSpace(string(secret.Data["password"]))
	}

	if user != natsauth.SubscriberUser {
		options = append(options, nats.CustomInboxPrefix(natsauth.Inbox(messages.DefaultPrefix, user)))
	}
	options = append(options, nats.UserInfo(user, password), nats.RootCAs(filepath.Join(r.Dir, "ca.crt")))
	return nats.Connect(r.NATS.URL(), options...)
}
