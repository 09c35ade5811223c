package metrics

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This is Prometheus's text format. client_golang would link protobuf's reflection, which takes 2 MiB on every node.
// A test requires that it writes the same bytes.

const contentType = "text/plain; version=0.0.4; charset=utf-8"

var (
	helpEscaper  = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	valueEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
)

type sample struct {
	labels string
	value  float64
}

// labelSet returns `{a="1",b="2"}`, or nothing without labels.
func labelSet(names, values []string) string {
	if len(names) == 0 {
		return ""
	}
	pairs := make([]string, len(names))
	for i, name := range names {
		pairs[i] = name + `="` + valueEscaper.Replace(values[i]) + `"`
	}
	slices.Sort(pairs)
	return "{" + strings.Join(pairs, ",") + "}"
}

func appendFamily(text []byte, m metric, samples []sample) []byte {
	if len(samples) > 0 {
		text = fmt.Appendf(text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", m.name, helpEscaper.Replace(m.help), m.kind)
	}
	for _, s := range samples {
		text = append(append(append(text, m.name...), s.labels...), ' ')
		text = append(strconv.AppendFloat(text, s.value, 'g', -1, 64), '\n')
	}
	return text
}
