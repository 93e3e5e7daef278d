package blueprint

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cluster-api/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
	"github.com/drover-capi/drover/test/lab/tools"
)

// OnDocker is a cluster from the shipped template for CAPD, in a lab of real hosts.
type OnDocker struct {
	// Release is the folder that `make release` writes.
	Release          string
	Name             types.NamespacedName
	Servers, Workers int
}

// Create creates the cluster's namespace, and the objects that clusterctl generates for it.
func (d OnDocker) Create(ctx context.Context, c client.Client, lab control.Info) error {
	var manifest bytes.Buffer
	generate := exec.CommandContext(ctx, tools.Set(lab.Tools).Path(tools.Clusterctl), "generate", "cluster", d.Name.Name,
		"--from", filepath.Join(d.Release, "templates", "cluster-template-docker.yaml"),
		"--config", lab.ClusterctlConfig, "--kubeconfig", lab.Kubeconfig,
		"--target-namespace", d.Name.Namespace, "--kubernetes-version", Version,
		fmt.Sprint("--control-plane-machine-count=", d.Servers), fmt.Sprint("--worker-machine-count=", d.Workers))
	generate.Env, generate.Stdout = append(os.Environ(), "POD_CIDR="+lab.Hosts.PodCIDR), &manifest
	if err := process.Run(generate); err != nil {
		return err
	}
	objects, err := yaml.ToUnstructured(manifest.Bytes())
	if err != nil {
		return err
	}
	all := []client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: d.Name.Namespace}}}
	for i := range objects {
		all = append(all, &objects[i])
	}
	return createAll(ctx, c, all)
}
