package hosts

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	dockertypes "github.com/moby/moby/api/types/container"

	"github.com/drover-capi/drover/test/lab/control"
	"github.com/drover-capi/drover/test/lab/process"
)

// The labels that CAPD gives its containers.
const (
	clusterLabel = "io.x-k8s.kind.cluster"
	roleLabel    = "io.x-k8s.kind.role"
	balancerRole = "external-load-balancer"
)

func (s *Site) proxySocket() string { return filepath.Join(s.Dir, "docker.sock") }

// startProxy serves the socket that CAPD takes for Docker's. CAPD asks for privileged containers from public images on
// a network named kind; it gets the lab's hosts instead, and its listings hold no container but the lab's.
func (s *Site) startProxy(context.Context) error {
	engine := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "docker"})
	engine.Transport = &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", s.engine)
	}}
	mux := http.NewServeMux()
	mux.Handle("/", engine)
	handle := func(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	amend := func(pattern string, change func(*http.Request) error) {
		handle(pattern, func(w http.ResponseWriter, r *http.Request) error {
			if err := change(r); err != nil {
				return err
			}
			engine.ServeHTTP(w, r)
			return nil
		})
	}
	handle("POST /{version}/containers/create", s.createForCAPD)
	handle("DELETE /{version}/containers/{name}", s.removeForCAPD)
	amend("POST /{version}/containers/{name}/exec", dropPrivilege)
	amend("GET /{version}/containers/json", editFilters(func(f filters) {
		if f["label"] == nil {
			f["label"] = map[string]bool{}
		}
		f["label"][s.label()] = true
	}))
	amend("GET /{version}/images/json", editFilters(func(f filters) { f["reference"] = map[string]bool{s.image: true} }))
	return control.Listen(s.life, s.proxySocket(), mux, func(error) {}) // It ends only with the lab.
}

type filters map[string]map[string]bool

func editFilters(edit func(filters)) func(*http.Request) error {
	return func(r *http.Request) error {
		query, f := r.URL.Query(), filters{}
		if text := query.Get("filters"); text != "" {
			if err := json.Unmarshal([]byte(text), &f); err != nil {
				return err
			}
		}
		edit(f)
		text, err := json.Marshal(f)
		query.Set("filters", string(text))
		r.URL.RawQuery = query.Encode()
		return err
	}
}

func dropPrivilege(r *http.Request) error {
	var request dockertypes.ExecCreateRequest
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return err
	}
	request.Privileged = false
	body, err := json.Marshal(request)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	return err
}

// createForCAPD keeps the request's name, labels, entry point and the mounts of the machine's template.
func (s *Site) createForCAPD(w http.ResponseWriter, r *http.Request) error {
	request := dockertypes.CreateRequest{Config: &dockertypes.Config{}, HostConfig: &dockertypes.HostConfig{}}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return err
	}
	wanted := container{name: r.URL.Query().Get("name"), command: request.Entrypoint}
	for key, value := range request.Labels {
		wanted.options = append(wanted.options, "--label="+key+"="+value)
	}
	for _, bind := range request.HostConfig.Binds {
		if !strings.HasPrefix(bind, "/lib/modules:") {
			wanted.options = append(wanted.options, "--volume="+bind)
		}
	}
	c, err := s.claim(request.Labels[clusterLabel], "CAPD")
	if err != nil {
		return err
	}
	id, err := c.adopt(r.Context(), wanted, request.Labels[roleLabel] == balancerRole)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	return json.NewEncoder(w).Encode(dockertypes.CreateResponse{ID: id})
}

func (c *Cluster) adopt(ctx context.Context, wanted container, isBalancer bool) (id string, err error) {
	c.placing.Lock()
	defer c.placing.Unlock()
	if isBalancer {
		wanted.address = c.address(balancerByte)
		if id, err = c.site.create(ctx, wanted); err == nil {
			c.balancer = id
		}
		return id, err
	}
	var free bool
	if wanted.address, _, free = c.freePlace(); !free {
		return "", errors.New("the cluster has no free address")
	}
	h, err := c.addHost(ctx, hostSpec{container: wanted, machine: wanted.name, hostname: wanted.name})
	if err != nil {
		return "", err
	}
	return h.id, nil
}

func (s *Site) removeForCAPD(w http.ResponseWriter, r *http.Request) error {
	ctx, name := r.Context(), r.PathValue("name")
	var err error
	if h, _ := find(s.allHosts(), name, func(h *host) bool { return h.guest.Container == name || h.id == name }); h != nil {
		for err == nil && h.cluster.finishing() {
			err = process.Sleep(ctx, 100*time.Millisecond)
		}
		if err == nil {
			err = h.delete(ctx)
		}
	} else {
		err = s.endByBalancer(ctx, name)
	}
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (s *Site) endByBalancer(ctx context.Context, name string) error {
	c, err := find(s.allClusters(), "container "+name, func(c *Cluster) bool { return c.name+"-lb" == name })
	if err != nil {
		return err
	}
	return c.End(ctx)
}
