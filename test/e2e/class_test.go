package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

var _ = It("A v1beta1 ClusterClass starts a cluster with its patches, and comes to rest", Label("v1beta1-class"), func() {
	c := inDefault("old")
	applyManifest("testdata/v1beta1-class.yaml")
	DeferCleanup(func() { kubectl("delete", "cluster", "old") })
	c.awaitRest(1, 1)

	plane, before := c.anyControlPlane(Default), c.generations()
	Expect(plane.Spec.ServerConfig.Etcd.BackupConfig.Retention).To(Equal("3"))
	Expect(c.machine(c.servers()[0]).Spec.Deletion.NodeDrainTimeoutSeconds).To(HaveValue(BeEquivalentTo(540)))

	kubectl("annotate", "cluster", "old", "poked=yes")
	Consistently(func(g Gomega) {
		g.Expect(c.anyControlPlane(g).Generation).To(Equal(plane.Generation))
		g.Expect(c.generations()).To(Equal(before))
	}).Should(Succeed())
	owner := &clusterv1.Cluster{}
	Expect(management.Get(ctx, c.key, owner)).To(Succeed())
	Expect(owner.Status.Conditions).To(ContainElement(And(
		HaveField("Type", clusterv1.ClusterTopologyReconciledCondition), HaveField("Status", BeEquivalentTo("True")))))
})
