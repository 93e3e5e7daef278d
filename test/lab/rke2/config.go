package rke2

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/drover-capi/drover/test/lab/disk"
)

const configFile = "/etc/rancher/rke2/config.yaml"

// config holds the values of each flag, which is all that RKE2 makes of its configuration files.
type config map[string][]string

// readConfig merges config.yaml and config.yaml.d. The last value of a key wins, and key+ appends.
func readConfig(d disk.Disk) (config, error) {
	paths := []string{configFile}
	entries, _ := os.ReadDir(d.Path(configFile + ".d")) // The folder is optional.
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext == ".yaml" || ext == ".yml" {
			paths = append(paths, filepath.Join(configFile+".d", entry.Name()))
		}
	}
	c := config{}
	for _, path := range paths {
		text, err := d.Read(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		}
		var keys map[string]json.RawMessage
		if err := cmp.Or(err, yaml.Unmarshal(text, &keys)); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		for key, value := range keys {
			name, appends := strings.CutSuffix(key, "+")
			if !appends {
				c[name] = nil
			}
			c[name] = append(c[name], flagValues(value)...)
		}
	}
	return c, nil
}

func flagValues(value json.RawMessage) []string {
	var items []json.RawMessage
	if json.Unmarshal(value, &items) != nil {
		items = []json.RawMessage{value}
	}
	values := make([]string, len(items))
	for i, item := range items {
		if json.Unmarshal(item, &values[i]) != nil {
			values[i] = string(item)
		}
	}
	return values
}

func (c config) text(key string) string { return strings.Join(c[key], ",") }

func (c config) on(key string) bool { return c.text(key) == "true" }

func (c config) list(key string) []string {
	return strings.FieldsFunc(c.text(key), func(r rune) bool { return r == ',' })
}

// argument returns the value that a list such as kubelet-arg gives to a flag.
func (c config) argument(key, flag string) string {
	var value string
	for _, arg := range c[key] {
		if given, found := strings.CutPrefix(strings.TrimLeft(arg, "-"), flag+"="); found {
			value = given
		}
	}
	return value
}

// secret returns a key's value, or the content of the file that key-file names.
func (c config) secret(d disk.Disk, key string) string {
	if file := c.text(key + "-file"); file != "" {
		return d.Text(file)
	}
	return c.text(key)
}

// critical returns the values that every server must share, with RKE2's defaults filled in.
func (c config) critical() map[string]string {
	values := map[string]string{
		"cluster-cidr": "10.42.0.0/16", "service-cidr": "10.43.0.0/16", "cluster-dns": "", "cluster-domain": "cluster.local",
		"disable-cloud-controller": "false", "enable-servicelb": "false", "egress-selector-mode": "agent",
		"embedded-registry": "false", "supervisor-metrics": "false", "secrets-encryption-provider": "aescbc",
	}
	for key := range values {
		values[key] = cmp.Or(c.text(key), values[key])
	}
	if values["cluster-dns"] == "" {
		values["cluster-dns"] = strings.Join(nthAddresses(values["service-cidr"], 10), ",")
	}
	return values
}

func nthAddresses(cidrs string, n int) []string {
	var addresses []string
	for cidr := range strings.SplitSeq(cidrs, ",") {
		if prefix, err := netip.ParsePrefix(cidr); err == nil {
			address := prefix.Masked().Addr()
			for range n {
				address = address.Next()
			}
			addresses = append(addresses, address.String())
		}
	}
	return addresses
}

func (c config) labels() map[string]string {
	labels := map[string]string{}
	for _, label := range c.list("node-label") {
		key, value, _ := strings.Cut(label, "=")
		labels[key] = value
	}
	return labels
}

func (c config) taints() []corev1.Taint {
	var taints []corev1.Taint
	for _, taint := range c.list("node-taint") {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		taints = append(taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return taints
}

// check refuses what RKE2 refuses before it starts anything, and what the lab cannot run.
func (c config) check(d disk.Disk, role Role) error {
	if c.text("node-external-ip") != "" && c.text("cloud-provider-name") != "" {
		return errors.New("can't set node-external-ip while using cloud provider")
	}
	if c.text("cloud-provider-config") != "" && c.text("cloud-provider-name") == "" {
		return errors.New("--cloud-provider-config requires --cloud-provider-name to be provided")
	}
	if role == Server && (c.on("disable-etcd") || c.on("disable-apiserver")) {
		return errors.New("the lab runs no servers with disable-etcd or disable-apiserver")
	}
	profile := c.text("profile")
	switch {
	case profile == "":
		return nil
	case profile != "cis" && profile != "etcd":
		return fmt.Errorf("invalid value provided for --profile flag: %s", profile)
	case role == Server && (!d.HasAccount("passwd", "etcd") || !d.HasAccount("group", "etcd")):
		return errors.New("missing required user and group etcd")
	}
	for key, value := range cisKernelSettings {
		if profile == "cis" && d.Text(disk.KernelSetting(key)) != value {
			return fmt.Errorf("invalid kernel parameter value %s: expected %s", key, value)
		}
	}
	return nil
}
