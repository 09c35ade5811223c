package bench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/nodewhy/nodewhy/e2e/internal/lab"
)

// node-problem-detector comes from the bin/ and config/ of NPD_DIR.
const (
	npdUnit    = "npd"
	npdMetrics = "http://127.0.0.1:20257/metrics"
	// Its stock configs run their helpers from here.
	npdHome = "/home/kubernetes/"
)

var npdDir = os.Getenv("NPD_DIR")

// installNPD copies node-problem-detector to Node1, with repair off.
func installNPD(c *lab.Cluster) {
	for _, name := range []string{"node-problem-detector", "health-checker", "log-counter"} {
		c.WriteFile(lab.Node1, npdHome+"bin/"+name, readNPD(c, "bin/"+name), 0o755)
	}
	for _, name := range []string{"health-checker-kubelet", "health-checker-containerd", "systemd-monitor", "systemd-monitor-counter"} {
		config := strings.ReplaceAll(string(readNPD(c, "config/"+name+".json")), "--enable-repair=true", "--enable-repair=false")
		c.WriteFile(lab.Node1, npdHome+name+".json", []byte(config), 0o644)
	}
	c.WriteFile(lab.Node1, npdHome+"kubelet-log.json", npdKubeletLogConfig(c), 0o644)
	c.Sh(lab.Node1, "ln -s /usr/local/bin/crictl /usr/bin/crictl")
}

func readNPD(c *lab.Cluster, name string) []byte {
	content, err := os.ReadFile(filepath.Join(npdDir, name))
	c.Must(err)
	return content
}

// It has no rules for kubelet's log, so it reads that with those for the
// kernel's, and one more that shows when it has reached the end.
func npdKubeletLogConfig(c *lab.Cluster) []byte {
	var config map[string]json.RawMessage
	c.Must(json.Unmarshal(readNPD(c, "config/kernel-monitor.json"), &config))
	var rules []json.RawMessage
	c.Must(json.Unmarshal(config["rules"], &rules))
	rules = append(rules, json.RawMessage(`{"type": "temporary", "reason": "LastLine", "pattern": "`+lastLine+`"}`))
	var err error
	config["rules"], err = json.Marshal(rules)
	c.Must(err)
	config["plugin"] = json.RawMessage(`"journald"`)
	config["pluginConfig"] = json.RawMessage(`{"source": "kubelet"}`)
	config["logPath"] = json.RawMessage(`"/var/log/journal"`)
	encoded, err := json.Marshal(config)
	c.Must(err)
	return encoded
}

// startNPD starts or restarts node-problem-detector with one log monitor.
func startNPD(c *lab.Cluster, logMonitor string) {
	c.Sh(lab.Node1, `systemctl stop `+npdUnit+` || true
systemd-run --collect --unit=`+npdUnit+` -p WorkingDirectory=`+npdHome+` `+npdHome+`bin/node-problem-detector \
  --hostname-override=node1 --apiserver-override='`+lab.APIServer+`?inClusterConfig=false&auth=/etc/kubernetes/kubelet.conf' \
  --config.system-log-monitor=`+logMonitor+`.json \
  --config.custom-plugin-monitor=health-checker-kubelet.json,health-checker-containerd.json,systemd-monitor-counter.json`)
	c.Eventually(lab.Patience, "node-problem-detector's metrics", func() error {
		_, err := c.Scrape(lab.Node1, npdMetrics)
		return err
	})
}
