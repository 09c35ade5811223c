package config

import (
	"reflect"
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
)

// Paths replace what discovery would find. They are as the host sees them, and
// an empty one is discovered.
type Paths struct {
	KubeletConfig     string `yaml:"kubeletConfig"`
	KubeletKubeconfig string `yaml:"kubeletKubeconfig"`
	KubeletRootDir    string `yaml:"kubeletRootDir"`
	KubeletCertDir    string `yaml:"kubeletCertDir"`
	KubeletUnit       string `yaml:"kubeletUnit"`
	ResolvConf        string `yaml:"resolvConf"`

	RuntimeEndpoint string `yaml:"runtimeEndpoint"`
	RuntimeConfig   string `yaml:"runtimeConfig"`
	RuntimeUnit     string `yaml:"runtimeUnit"`

	CNIConfDir       string   `yaml:"cniConfDir"`
	CNIBinDirs       []string `yaml:"cniBinDirs"`
	FlannelSubnetEnv string   `yaml:"flannelSubnetEnv"`
	IPAMDataDir      string   `yaml:"ipamDataDir"`
	CNIAgentSocket   string   `yaml:"cniAgentSocket"`
	CNIAgentFile     string   `yaml:"cniAgentFile"`
	CNIKubeconfig    string   `yaml:"cniKubeconfig"`

	Journalctl string `yaml:"journalctl"`
	KubeletLog string `yaml:"kubeletLog"`
	RuntimeLog string `yaml:"runtimeLog"`
	PodLogsDir string `yaml:"podLogsDir"`
}

const absolutePath = `^(unix://)?/`

func isUnitName(field reflect.StructField) bool { return strings.HasSuffix(field.Name, "Unit") }

// checkPaths refuses a relative path, which would depend on where the agent was started.
func checkPaths(doc *document, at key, paths Paths) {
	for field, value := range reflect.ValueOf(paths).Fields() {
		written, isList := value.Interface().([]string)
		if !isList {
			written = []string{value.String()}
		}
		for _, path := range written {
			if path != "" && !isUnitName(field) && !matches(absolutePath, path) {
				doc.refuse(at.with(field.Tag.Get("yaml")), "must be an absolute path on the host, not %q", path)
			}
		}
	}
}

// replaced returns p with each path that is set in later.
func (p Paths) replaced(later Paths) Paths {
	for field, value := range reflect.ValueOf(later).Fields() {
		if value.Len() > 0 {
			reflect.ValueOf(&p).Elem().FieldByIndex(field.Index).Set(value)
		}
	}
	return p
}

// areas returns the areas whose checks could raise a false alarm if these paths were not applied.
func (p Paths) areas() (areas []finding.Area) {
	if p.KubeletConfig+p.KubeletKubeconfig+p.KubeletRootDir+p.KubeletCertDir+p.KubeletUnit+p.ResolvConf != "" {
		areas = append(areas, finding.AreaKubelet)
	}
	// Discovery finds each of these through the previous one.
	runtime := p.KubeletConfig + p.RuntimeEndpoint + p.RuntimeConfig + p.RuntimeUnit
	if runtime != "" {
		areas = append(areas, finding.AreaRuntime)
	}
	cni := runtime + p.CNIConfDir + strings.Join(p.CNIBinDirs, "") + p.FlannelSubnetEnv +
		p.IPAMDataDir + p.CNIAgentSocket + p.CNIAgentFile + p.CNIKubeconfig
	if cni != "" {
		areas = append(areas, finding.AreaCNI, finding.AreaNetwork)
	}
	return areas
}
