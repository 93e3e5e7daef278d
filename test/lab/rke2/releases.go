package rke2

import (
	"context"
	"errors"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/drover-capi/drover/test/lab/kube"
)

// Every release runs the same binaries in the lab. This file holds the ways in which real ones differ.

func atLeast(release, oldest string) bool {
	parsed, err := version.ParseGeneric(release)
	return err == nil && parsed.AtLeast(version.MustParseGeneric(oldest))
}

func hasEtcd36(release string) bool { return atLeast(release, "v1.33.11") }

// imply sets the keys that a release derives from others, whatever the configuration says of them.
func (c config) imply(release string) {
	provider := c.text("cloud-provider-name")
	if provider == "rancher-vsphere" || provider == "harvester" || provider != "" && !atLeast(release, "v1.36.0") {
		c["disable-cloud-controller"] = []string{"true"}
	}
}

// checkEtcdVersion fails as etcd 3.5 does in a cluster whose members all run 3.6. By then it has been added as a learner.
func (s *server) checkEtcdVersion(ctx context.Context, members []*etcdserverpb.Member) error {
	if hasEtcd36(InstalledVersion(s.Disk)) {
		return nil
	}
	api, err := kube.Clientset(ctx, s.voters[0], s.leaves.supervisor)
	if err != nil {
		return err
	}
	nodes, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, member := range members {
		runs36 := func(node corev1.Node) bool {
			return node.Annotations[memberAnnotation] == member.Name && hasEtcd36(node.Status.NodeInfo.KubeletVersion)
		}
		if !member.IsLearner && !slices.ContainsFunc(nodes.Items, runs36) {
			return nil
		}
	}
	return errors.New("etcd 3.5 is incompatible with the running cluster, whose version is 3.6")
}
