package rke2

import (
	"slices"
	"strings"
)

// The names of RKE2's options, as of v1.36.
var (
	optionNames = strings.Fields(`advertise-address agent-token agent-token-file airgap-extra-registry
		audit-policy-file bind-address cloud-provider-config cloud-provider-name cluster-cidr cluster-dns
		cluster-domain cni container-runtime-endpoint control-plane-probe-configuration control-plane-resource-limits
		control-plane-resource-requests data-dir datastore-cafile datastore-certfile datastore-endpoint datastore-keyfile
		debug default-runtime disable disable-apiserver disable-cloud-controller disable-controller-manager
		disable-default-registry-endpoint disable-etcd disable-kube-proxy disable-scheduler egress-selector-mode
		embedded-registry enable-pprof enable-servicelb etcd-arg etcd-disable-snapshots etcd-expose-metrics etcd-s3
		etcd-s3-access-key etcd-s3-bucket etcd-s3-bucket-lookup-type etcd-s3-config-secret etcd-s3-endpoint
		etcd-s3-endpoint-ca etcd-s3-folder etcd-s3-insecure etcd-s3-proxy etcd-s3-region etcd-s3-retention
		etcd-s3-secret-key etcd-s3-session-token etcd-s3-skip-ssl-verify etcd-s3-timeout etcd-snapshot-compress
		etcd-snapshot-dir etcd-snapshot-name etcd-snapshot-reconcile-interval etcd-snapshot-retention
		etcd-snapshot-schedule-cron helm-job-image image-credential-provider-bin-dir image-credential-provider-config
		image-service-endpoint ingress-controller kube-apiserver-arg kube-cloud-controller-manager-arg
		kube-controller-manager-arg kube-proxy-arg kube-scheduler-arg kubelet-arg kubelet-path lb-server-port
		node-external-dns node-external-ip node-internal-dns node-ip node-label node-name
		node-name-from-cloud-provider-metadata node-taint nonroot-devices pause-image pod-security-admission-config-file
		private-registry profile protect-kernel-defaults resolv-conf runtime-image secrets-encryption
		secrets-encryption-provider selinux server service-cidr service-node-port-range servicelb-namespace snapshotter
		supervisor-metrics system-default-registry tls-san tls-san-security token token-file with-node-id
		write-kubeconfig write-kubeconfig-group write-kubeconfig-mode`)
	podNames = strings.Fields(
		"cloud-controller-manager etcd kube-apiserver kube-controller-manager kube-proxy kube-scheduler",
	)
)

// IsOption reports whether RKE2 has an option of this name. A later release may have more.
func IsOption(name string) bool {
	for _, suffix := range []string{"-image", "-extra-env", "-extra-mount"} {
		if pod, found := strings.CutSuffix(name, suffix); found && slices.Contains(podNames, pod) {
			return true
		}
	}
	return slices.Contains(optionNames, name)
}
