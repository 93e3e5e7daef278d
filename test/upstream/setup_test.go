package upstream

import (
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/cluster-api/test/framework"
	"sigs.k8s.io/cluster-api/test/framework/bootstrap"
	"sigs.k8s.io/cluster-api/test/framework/clusterctl"

	"github.com/drover-capi/drover/test/blueprint"
	"github.com/drover-capi/drover/test/lab/control"
)

const clusterAPIVersion = "v1.14.2"

func startLab() management {
	dir := must(os.MkdirTemp("", "drover-upstream-"))
	lab := must(control.Up(ctx, control.Options{
		Binary: must(filepath.Abs("../../bin/lab")), Dir: dir, Image: *image, Progress: GinkgoWriter,
	}))
	DeferCleanup(func() {
		Expect(lab.Down(ctx)).To(Succeed())
	})
	info := must(lab.Info(ctx))

	// The remediation spec finds the management cluster's address where kubeadm publishes it.
	config := must(info.RESTConfig())
	address := must(clientcmd.Write(clientcmdapi.Config{Clusters: map[string]*clientcmdapi.Cluster{"": {Server: config.Host}}}))
	Expect(must(blueprint.NewClient(config)).Create(ctx, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "cluster-info"},
		Data:       map[string]string{"kubeconfig": string(address)},
	})).To(Succeed())

	settings, version := must(os.ReadFile(info.ClusterctlConfig)), "v0.1.0"
	if info.Hosts != nil {
		settings = fmt.Appendf(settings, "POD_CIDR: %q\nRKE2_ARTIFACTS_DIR: %q\n", info.Hosts.PodCIDR, info.Hosts.Artifacts)
		version = clusterAPIVersion
	}
	return management{Kubeconfig: info.Kubeconfig, ClusterctlConfig: withTemplates(settings, version), Lab: dir}
}

// The lab's folder holds every log, so it stays after a failure.
var _ = ReportAfterSuite("remove the lab's folder", func(report Report) {
	if report.SuiteSucceeded {
		Expect(os.RemoveAll(site.Lab)).To(Succeed())
	} else if site.Lab != "" {
		fmt.Println("The logs are in", site.Lab)
	}
})

// startKind installs Cluster API and its Docker provider from their public releases. The servers install real RKE2.
func startKind() management {
	kind := bootstrap.CreateKindBootstrapClusterAndLoadImages(ctx, bootstrap.CreateKindBootstrapClusterAndLoadImagesInput{
		Name: "drover-e2e", RequiresDockerSock: true, LogFolder: filepath.Join(artifacts, "kind"),
		Images: []clusterctl.ContainerImage{{Name: *image, LoadBehavior: clusterctl.MustLoadImage}},
	})
	DeferCleanup(kind.Dispose, ctx)

	components := func(role string) string {
		return must(filepath.Glob(filepath.Join(release, role+"-rke2", "*", role+"-components.yaml")))[0]
	}
	config := withTemplates(fmt.Appendf(nil, `CLUSTER_TOPOLOGY: "true"
providers:
  - {name: rke2, type: BootstrapProvider, url: %q}
  - {name: rke2, type: ControlPlaneProvider, url: %q}`, components("bootstrap"), components("control-plane")), clusterAPIVersion)

	kindProxy := framework.NewClusterProxy("management", kind.GetKubeconfigPath(), scheme())
	clusterctl.InitManagementClusterAndWatchControllerLogs(ctx, clusterctl.InitManagementClusterAndWatchControllerLogsInput{
		ClusterProxy: kindProxy, ClusterctlConfigPath: config, LogFolder: filepath.Join(artifacts, "logs"),
		CoreProvider:            "cluster-api:" + clusterAPIVersion,
		BootstrapProviders:      []string{"rke2"},
		ControlPlaneProviders:   []string{"rke2"},
		InfrastructureProviders: []string{"docker:" + clusterAPIVersion},
	}, "10m", "5s")
	return management{Kubeconfig: kind.GetKubeconfigPath(), ClusterctlConfig: config}
}
