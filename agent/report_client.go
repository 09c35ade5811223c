package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/agent/internal/localport"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/agentapi"
)

const reportTimeout = 10 * time.Second

// FetchReport asks the agent at address (host:port) for its report, with the story of a period unless that is zero.
func FetchReport(ctx context.Context, address string, period time.Duration) (report *finding.AgentReport, err error) {
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+agentapi.ReportSince(period), nil)
	if err != nil {
		return report, fmt.Errorf("%q is not of the form HOST:PORT: %w", address, err)
	}
	// A bare transport follows no redirect and uses no proxy.
	transport := &http.Transport{DisableKeepAlives: true}
	if target, err := netip.ParseAddrPort(address); err == nil && target.Addr().IsLoopback() {
		// Any program outside a pod may be a port-forward to an agent.
		isOther := func(holder localport.Holder) bool {
			return holder.PodUID != "" && !strings.HasPrefix(holder.Name, "nodewhy")
		}
		transport.DialContext = localport.Dialer{Holders: &localport.Holders{Root: host.Tree("/")}, IsOther: isOther}.Dial
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return report, fmt.Errorf("no agent answers on %s: %w; `nodewhy check` needs none", address, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return report, fmt.Errorf("%s answered with status %d; an agent serves its report on loopback only", address, response.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, agentapi.MaxReportBytes)).Decode(&report); err != nil {
		return report, fmt.Errorf("what answers on %s is not nodewhy: %w", address, err)
	}
	return report, nil
}
