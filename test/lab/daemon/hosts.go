package daemon

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/hosts"
	"github.com/drover-capi/drover/test/lab/infra"
	"github.com/drover-capi/drover/test/lab/kube"
	"github.com/drover-capi/drover/test/lab/management"
	"github.com/drover-capi/drover/test/lab/process"
)

// managerCount counts Cluster API, CAPD and the two providers for RKE2.
const managerCount = 4

// onHosts is a lab whose clusters, the management cluster too, run on real hosts.
type onHosts struct {
	*daemon

	site     *hosts.Site
	releases []management.Release

	mu sync.Mutex
	// kills counts the restarts of each provider's manager that were asked for.
	kills map[string]int
}

func (d *onHosts) start() (err error) {
	if err := d.site.Start(d.life); err != nil {
		return err
	}
	d.tools = d.site.Tools
	ctx, cancel := context.WithTimeout(d.life, startTimeout)
	defer cancel()
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "only the quick lab does that, and this is a lab of real hosts", http.StatusNotFound)
	})
	d.site.Serve(mux, func() *rest.Config { return d.management.Admin })
	control.InfoMethod.Handle(mux, d.info)
	control.ManagerMethod.Do(mux, d.kill)
	control.InstallMethod.Handle(mux, d.installIn)
	if err := d.listen(mux); err != nil {
		return err
	}
	fmt.Fprintln(d.Progress, "Booting the management cluster's host")
	admin, err := d.site.StartManagement(ctx, management.AuditPolicy)
	if err != nil {
		return err
	}
	if err := d.findBase(); err != nil {
		return err
	}
	capd, err := management.Docker(d.tools)
	if err != nil {
		return err
	}
	fmt.Fprintln(d.Progress, "Running clusterctl init for", capd, "with", d.releases[0], "and", d.releases[1])
	d.releases = slices.Concat(d.base, d.releases, []management.Release{capd})
	if d.management, err = d.manage(ctx, admin, d.Dir); err != nil {
		return err
	}
	mgr, err := newManager(admin)
	if err != nil {
		return err
	}
	if err := infra.Setup(mgr, d.Dir); err != nil {
		return err
	}
	go func() { d.stop(mgr.Start(d.life)) }()
	return nil
}

// manage makes a management cluster of a running one.
func (d *onHosts) manage(ctx context.Context, admin *rest.Config, folder string) (*management.Cluster, error) {
	c, err := management.Attach(d.tools, admin, folder)
	if err != nil {
		return nil, err
	}
	if err := c.Init(ctx, d.releases); err != nil {
		return nil, err
	}
	if err := c.Certify(ctx); err != nil {
		return nil, fmt.Errorf("standing in for cert-manager: %w", err)
	}
	return c, c.AwaitPods(ctx, managerCount)
}

func (d *onHosts) installIn(ctx context.Context, name types.NamespacedName) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return control.With(d.site.Cluster, name, func(cluster *hosts.Cluster) (string, error) {
		state := cluster.State(ctx)
		c, err := d.manage(ctx, kube.RESTConfig(state.Endpoint, state.API), filepath.Join(d.Dir, "clusters", name.Name))
		if err != nil {
			return "", err
		}
		return c.Kubeconfig, nil
	})
}

func (d *onHosts) info(ctx context.Context, _ control.Nothing) (control.Info, error) {
	if d.management == nil {
		return control.Info{}, errors.New("the lab is still starting")
	}
	info := d.describe()
	info.AuditLog, info.Hosts, info.Clusters = d.site.AuditLog(), d.site.Describe(), d.site.Observed()
	pods, err := d.management.Pods(ctx)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, pod := range pods {
		provider := pod.Labels[clusterv1.ProviderNameLabel]
		info.Managers = append(info.Managers, control.Manager{
			Provider: provider, Ready: management.Ready(pod), Starts: restarts(pod) + 1, Crashes: restarts(pod) - d.kills[provider],
			Log: "kubectl logs -n " + pod.Namespace + " " + pod.Name,
		})
	}
	return info, err
}

func restarts(pod corev1.Pod) (count int) {
	for _, container := range pod.Status.ContainerStatuses {
		count += int(container.RestartCount)
	}
	return count
}

// kill crashes a manager, and returns once its kubelet has it ready again.
func (d *onHosts) kill(ctx context.Context, r control.ManagerRequest) error {
	if r.Action != control.KillManager {
		return errors.New("on real hosts the managers are Pods: use kubectl, such as `kubectl rollout restart`")
	}
	podNow := func() (corev1.Pod, error) {
		pods, err := d.management.Pods(ctx)
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Labels[clusterv1.ProviderNameLabel] == r.Provider })
		if i < 0 {
			return corev1.Pod{}, errors.Join(err, fmt.Errorf("%s has no Pod", r.Provider))
		}
		return pods[i], nil
	}
	before, err := podNow()
	if err != nil {
		return err
	}
	container := before.Spec.Containers[0]
	if err := d.site.Kill(ctx, strings.Join(slices.Concat(container.Command, container.Args), " ")); err != nil {
		return err
	}
	d.mu.Lock()
	d.kills[r.Provider]++
	d.mu.Unlock()
	return process.Retry(ctx, time.Second, func(context.Context) error {
		if pod, err := podNow(); err != nil || restarts(pod) == restarts(before) || !management.Ready(pod) {
			return errors.Join(err, fmt.Errorf("%s is not back yet", r.Provider))
		}
		return nil
	})
}
