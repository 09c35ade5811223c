package explain

import (
	"net/netip"
	"regexp"
	"strings"

	"github.com/nodewhy/nodewhy/checks/logtext/wordings"
	"github.com/nodewhy/nodewhy/cli/internal/explain/transcript"
)

var nodeAddress = regexp.MustCompile(`(?i)(?:(?:node[-_ ]?ip\w*|internal-?ip|hostip|with name \S+ and address|interface address|advertise-address)` +
	`(?:[^\w:]|: |:"|IPs?=)+|^Node:\s+\S+/)([0-9a-f:.]*[0-9a-f])`)

// readNodeAddresses finds the addresses that a line gives as a node's own.
func (r *reading) readNodeAddresses(line transcript.Line, host string, marks wordings.Mark) {
	if r.inNodeTable {
		const addressColumn = 5
		columns := strings.Fields(line.Text)
		r.inNodeTable = len(columns) > addressColumn && r.addNodeAddress(columns[addressColumn])
	}
	if marks&wordings.NodeAddress != 0 {
		r.inNodeTable = strings.Contains(line.Text, "INTERNAL-IP")
		for _, found := range nodeAddress.FindAllStringSubmatch(line.Text, -1) {
			r.addNodeAddress(found[1])
		}
	}
	if marks&wordings.ProbeRefused == 0 {
		return
	}
	// A node is often named after its address.
	address := line.RefusedAt().String()
	for _, name := range []string{address, "ip-" + strings.ReplaceAll(address, ".", "-")} {
		isHost := host == name || strings.HasPrefix(host, name+".")
		isEventSource := strings.Contains(line.Text, "kubelet, "+name+" ") || strings.Contains(line.Text, "kubelet, "+name+".")
		if isHost || isEventSource {
			r.addNodeAddress(address)
		}
	}
}

func (r *reading) addNodeAddress(text string) (isAddress bool) {
	address, err := netip.ParseAddr(text)
	if err == nil {
		r.transcript.AddNodeAddress(address)
	}
	return err == nil
}
