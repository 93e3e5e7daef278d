package hosts

import (
	"context"
	"encoding/csv"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"
)

const (
	statsPort = "8404"
	// balancerConfig checks an API server only by a TLS handshake, as many users' balancers do.
	balancerConfig = `global
  maxconn 4000
defaults
  mode tcp
  timeout connect 2s
  timeout client 1h
  timeout server 1h
  default-server check check-ssl verify none inter 2s fall 2 rise 1 on-marked-down shutdown-sessions
listen stats
  bind *:` + statsPort + `
  mode http
  stats uri /
`
)

// startBalancer starts HAProxy for a LabCluster, with every address that its hosts can get.
func (c *Cluster) startBalancer(ctx context.Context) (string, error) {
	config := []byte(balancerConfig)
	for _, port := range []int{6443, 9345} {
		config = fmt.Appendf(config, "listen %[1]d\n  bind *:%[1]d\n", port)
		for place := range places {
			config = fmt.Appendf(config, "  server %[1]s %[1]s:%[2]d\n", c.address(firstHostByte+place), port)
		}
	}
	file := filepath.Join(c.dir, "haproxy.cfg")
	if err := os.WriteFile(file, config, 0o600); err != nil {
		return "", err
	}
	return c.site.run(ctx, container{
		name: c.site.id + "-" + c.name + "-lb", address: c.address(balancerByte),
		options: []string{mount(file, "/haproxy.cfg")}, command: []string{"haproxy", "-db", "-f", "/haproxy.cfg"},
	})
}

// backends asks a LabCluster's balancer which API servers are in service. CAPD's gives no answer.
func (c *Cluster) backends(ctx context.Context) (addresses []string) {
	const proxyColumn, serverColumn, statusColumn = 0, 1, 17
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	url := "http://" + net.JoinHostPort(c.address(balancerByte), statsPort) + "/;csv"
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil) // The URL is valid.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	rows, _ := csv.NewReader(response.Body).ReadAll()
	for _, row := range rows {
		if row[proxyColumn] == "6443" && row[serverColumn] != "BACKEND" && row[statusColumn] == "UP" {
			addresses = append(addresses, row[serverColumn])
		}
	}
	return addresses
}
