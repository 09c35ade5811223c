package checks_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodewhy/nodewhy/checks/known"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

// platformRow is one kind of platform, in the table of docs/platforms.md.
type platformRow struct{ real, fromSource []string }

func (r *platformRow) add(name string, run known.Versions) {
	list := &r.fromSource
	if run != "" {
		list, name = &r.real, fmt.Sprintf("%s (%s)", name, run)
	}
	if !slices.Contains(*list, name) {
		*list = append(*list, name)
	}
}

func (r *platformRow) markdown(kind string) string {
	return fmt.Sprintf("| %s | %s | %s |\n", kind, strings.Join(r.real, ", "), strings.Join(r.fromSource, ", "))
}

func TestGeneratedPlatforms(t *testing.T) {
	var networks, runtimes, distributions platformRow
	for _, network := range known.Networks {
		networks.add(network.Name, network.RunForReal)
	}
	for _, runtime := range known.Runtimes() {
		runtimes.add(string(runtime.Kind), runtime.RunForReal)
	}
	for _, distribution := range known.Distributions {
		distributions.add(distribution.Name, distribution.RunForReal)
	}
	testkit.GeneratedSection(t, "../docs/platforms.md", "| Kind | Run for real | Built from its source |\n|---|---|---|\n"+
		networks.markdown("Networks")+runtimes.markdown("Runtimes")+distributions.markdown("Distributions"))
}
