package workload

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"slices"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// EndpointServes reports whether any cluster's API server answers at a host and port, even if it refuses the request. A
// load balancer that has no server behind it does not count, though it may accept connections or even speak HTTP.
func (c *Cluster) EndpointServes(ctx context.Context, hostPort string) bool {
	ctx, cancel := context.WithTimeout(ctx, c.Timeouts.Call)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+hostPort+"/version", http.NoBody)
	if err != nil {
		return false
	}
	response, err := utilnet.SetOldTransportDefaults(&http.Transport{
		// The cluster's CA may be one that we no longer hold, and no credentials are sent.
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		DisableKeepAlives: true,
	}).RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	var answer struct{ Kind, GitVersion string }
	return slices.Contains([]int{http.StatusOK, http.StatusUnauthorized, http.StatusForbidden}, response.StatusCode) &&
		json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&answer) == nil &&
		(answer.Kind == "Status" || answer.GitVersion != "")
}
