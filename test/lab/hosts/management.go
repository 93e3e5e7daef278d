package hosts

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/process"
)

// managementName is that of the management cluster, and of its one host.
const managementName = "management"

// managementData makes a cluster of one server by hand, with no provider involved.
const managementData = `#!/bin/sh -e
mkdir -p /etc/rancher/rke2
cat >/etc/rancher/rke2/policy.yaml <<'END'
%s
END
cat >/etc/rancher/rke2/config.yaml <<'END'
cluster-cidr: %s
audit-policy-file: /etc/rancher/rke2/policy.yaml
kube-apiserver-arg: ["enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement"]
END
INSTALL_RKE2_ARTIFACT_PATH=/opt/rke2-artifacts sh /opt/install.sh
systemctl enable --now rke2-server
`

// AuditLog returns the path of the management cluster's audit log.
func (s *Site) AuditLog() string {
	return filepath.Join(s.Dir, "clusters", managementName, managementName, "host", auditLogName)
}

// StartManagement boots the management cluster, and returns an administrator's configuration. The lab's socket must be
// served by then.
func (s *Site) StartManagement(ctx context.Context, auditPolicy []byte) (*rest.Config, error) {
	c, err := s.claim(managementName, "the lab itself")
	if err != nil {
		return nil, err
	}
	booting, err := c.PowerOn(control.HostRequest{
		Name: managementName, Machine: managementName, PreloadedVersion: control.NextRelease,
		UserData: fmt.Appendf(nil, managementData, auditPolicy, s.Describe().PodCIDR),
	})
	if err != nil {
		return nil, err
	}
	h := c.allHosts()[0]
	if err := process.Retry(ctx, 200*time.Millisecond, func(context.Context) error {
		switch state := h.State(); {
		case state.BootstrapError != "":
			return process.Permanent(fmt.Errorf("the management host did not boot: %s; its logs will be in %s", state.ServiceError, state.Logs))
		case !state.BootstrapEnded:
			return fmt.Errorf("the management host is still booting; its logs will be in %s", state.Logs)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	return kube.RESTConfig(kube.APIAddress(booting.Address), c.admin.Load().API), nil
}

// Kill sends SIGKILL to the processes on the management host whose command lines start so.
func (s *Site) Kill(ctx context.Context, command string) error {
	h, err := s.container(s.id + "-" + managementName)
	if err == nil {
		_, err = h.exec(ctx, "pkill", "-KILL", "--full", "^"+command)
	}
	return err
}
