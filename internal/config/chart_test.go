package config

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	helmyaml "sigs.k8s.io/yaml"

	"github.com/nodewhy/nodewhy/internal/testkit"
)

const everySection = `
version: 1
sweepInterval: 20s
paths: {cniBinDirs: [/usr/lib/cni], runtimeEndpoint: "unix:///run/crio/crio.sock", kubeletUnit: my.service}
reasons:
  IPAMLeak: {enabled: true, severity: warning, hold: 1m}
probes: {enabled: true, witnessNamespace: ops, targets: [{dns: db.lab.test}, {tcp: "[fd00::1]:80"}]}
signatures:
  - {reason: NICResetting, area: network, severity: critical, summary: It resets., fix: Replace it.,
     units: [kernel], pattern: Reset adapter, count: 2, window: 1m}
overrides:
  - nodeSelector: {node.example/pool: gpu}
    sweepInterval: 1m
    paths: {cniConfDir: /etc/cni}
    reasons:
      DiskFull: {hold: 0s}
    probes: {enabled: false}
    scripts:
      - {reason: GPUMissing, area: runtime, severity: warning, summary: It is gone., fix: Reboot., path: gpus.sh,
         args: [-v], env: {COUNT: "8"}, interval: 1m, timeout: 5s}
`

// asHelmReads parses YAML as Helm parses values.
func asHelmReads(t *testing.T, text string) (value any) {
	t.Helper()
	if err := helmyaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// variant is a config with one change.
type variant struct {
	change string
	config any
}

// variantsOf replaces each value, at every depth, with each of the replacements. It also drops each key, and adds an unknown one.
func variantsOf(path string, value any, replacements []any) (variants []variant) {
	for _, replacement := range replacements {
		variants = append(variants, variant{fmt.Sprintf("%s = %#v", path, replacement), replacement})
	}
	switch value := value.(type) {
	case map[string]any:
		with := func(key string, inner any) map[string]any {
			changed := maps.Clone(value)
			changed[key] = inner
			return changed
		}
		variants = append(variants, variant{path + " with an unknown key", with("typo", "x")})
		for key, inner := range value {
			without := maps.Clone(value)
			delete(without, key)
			variants = append(variants, variant{path + " without " + key, without})
			for _, v := range variantsOf(path+"."+key, inner, replacements) {
				variants = append(variants, variant{v.change, with(key, v.config)})
			}
		}
	case []any:
		for i, inner := range value {
			for _, v := range variantsOf(fmt.Sprintf("%s.%d", path, i), inner, replacements) {
				changed := slices.Clone(value)
				changed[i] = v.config
				variants = append(variants, variant{v.change, changed})
			}
		}
	}
	return variants
}

// refusedBySchema has Helm check all the variants in one run, as the values of a chart that has only the config's schema.
func refusedBySchema(t *testing.T, variants []variant) map[string]bool {
	values := map[string]any{}
	for i, v := range variants {
		values[fmt.Sprint("variant", i)] = v.config
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{
		"Chart.yaml":  {Data: []byte("{apiVersion: v2, name: variants, version: 1.0.0}")},
		"values.yaml": {Data: toJSON(t, values)},
		"values.schema.json": {Data: toJSON(t, map[string]any{
			"$schema": "http://json-schema.org/draft-07/schema#", "definitions": configDefinitions(),
			"additionalProperties": schema{Ref: "#/definitions/config.file"},
		})},
	}); err != nil {
		t.Fatal(err)
	}
	output, _ := exec.CommandContext(t.Context(), testkit.Program(t, "helm"), "template", dir).CombinedOutput()
	refused := map[string]bool{}
	for _, name := range regexp.MustCompile(`variant\d+`).FindAllString(string(output), -1) {
		refused[name] = true
	}
	if len(refused) == 0 {
		t.Fatalf("Helm refused no variant:\n%s", output)
	}
	return refused
}

func TestTheChartsSchemaAgreesWithTheParser(t *testing.T) {
	replacements := asHelmReads(t, `[null, "", 0, 1, 1000, -1, 1.5, true, "true", "off", x, Word, a b, /a, "db:5432", critical, cni, "(",
		"0", 90s, 1h30m, .5h, +2m, -0s, -1s, "30", 5 m, 1d, [], [a], [/a], [[a]], {}, {a: b}]`).([]any)
	variants := variantsOf("config", asHelmReads(t, everySection), replacements)
	refused := refusedBySchema(t, variants)

	// The schema must catch every mistake of these kinds. The others, such as a range of durations, are left to the agent.
	mustCatch := regexp.MustCompile(`unknown key|must be (a list|a mapping|a whole number|a duration|true or false|text|critical or|` +
		`one word|an absolute|from 1 to)|negative|missing closing|is not the name of a (label|variable)|reads version`)
	var taken, caught int
	for i, v := range variants {
		rendered, err := helmyaml.Marshal(v.config)
		if err != nil {
			t.Fatal(err)
		}
		_, err = Parse(rendered)
		switch isRefused := refused[fmt.Sprint("variant", i)]; {
		case err == nil && isRefused:
			t.Errorf("%s: the schema refuses it, but the agent takes it", v.change)
		case err == nil:
			taken++
		case isRefused:
			caught++
		case mustCatch.MatchString(err.Error()):
			t.Errorf("%s: the schema takes it, but the agent says %v", v.change, err)
		}
	}
	t.Logf("of %d configs the agent takes %d, and the schema catches %d of the others", len(variants), taken, caught)
	if taken < 100 || caught < 100 {
		t.Error("too few variants of one kind were compared")
	}
}

func renderConfig(t *testing.T, config string) (string, error) {
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, "helm"), "template", chart, "--show-only=templates/config.yaml", "--values=-")
	cmd.Stdin = strings.NewReader(string(toJSON(t, map[string]any{"config": asHelmReads(t, config)})))
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestTheChartTakesGoodConfigs(t *testing.T) {
	for _, config := range []string{
		everything, everySection, pools, testkit.Read(t, "../../agent/promises/testdata/configs/0.2.0/every-key.yaml"),
		"{overrides: [null], scripts: [null], signatures: null, reasons: {DiskFull: null}}",
	} {
		output, err := renderConfig(t, config)
		if err != nil {
			t.Fatalf("%s, for:\n%s", output, config)
		}
		var configMap struct{ Data map[string]string }
		if err := helmyaml.Unmarshal([]byte(output), &configMap); err != nil || configMap.Data["config.yaml"] == "" {
			t.Fatalf("%v, in:\n%s", err, output)
		}
		if _, err := Parse([]byte(configMap.Data["config.yaml"])); err != nil {
			t.Errorf("the agent refuses the rendered config: %v\n%s", err, output)
		}
	}
}

func TestTheChartRefusesMistakesAndNamesThem(t *testing.T) {
	for config, want := range map[string]string{
		"reason: {}":                           "reason",
		"reasons: {IPAMLeak: {enable: false}}": "enable",
		"sweepInterval: 30":                    "sweepInterval",
		"reasons: {IpamLeak: {hold: 1m}}":      "config.reasons.IpamLeak: there is no such reason (did you mean IPAMLeak?)",
		"overrides: [{nodeSelector: {a: b}, reasons: {Nope: {hold: 1m}}}]":       "config.overrides.0.reasons.Nope: there is no such reason",
		"signatures: [{reason: A, area: cni, units: [kernel], pattern: 'a (b'}]": "pattern",
	} {
		if output, err := renderConfig(t, config); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: Helm must refuse it with %q, but gives:\n%s", config, want, output)
		}
	}
}
