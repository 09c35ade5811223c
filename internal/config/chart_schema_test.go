package config

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/internal/testkit"
)

// This file generates the part of the chart's values.schema.json that checks `config`. It is a test so that the agent does not carry it.

const (
	chart = "../../deploy/helm/nodewhy"
	// definitionPrefix marks the generated definitions. The rest of the schema is written by hand.
	definitionPrefix = "config."
)

// schema is the part of JSON Schema, draft 7, that the config needs.
type schema struct {
	Ref                  string             `json:"$ref,omitempty"`
	Type                 []string           `json:"type,omitempty"`
	Enum                 []any              `json:"enum,omitempty"`
	Pattern              string             `json:"pattern,omitempty"`
	Format               string             `json:"format,omitempty"`
	MinLength            int                `json:"minLength,omitempty"`
	Minimum              int                `json:"minimum,omitempty"`
	Maximum              int                `json:"maximum,omitempty"`
	Items                *schema            `json:"items,omitempty"`
	MinItems             int                `json:"minItems,omitempty"`
	MaxItems             int                `json:"maxItems,omitempty"`
	Required             []string           `json:"required,omitempty"`
	MinProperties        int                `json:"minProperties,omitempty"`
	PropertyNames        *schema            `json:"propertyNames,omitempty"`
	Properties           map[string]*schema `json:"properties,omitempty"`
	AdditionalProperties any                `json:"additionalProperties,omitempty"` // false, or a schema
}

// definitions has a schema for each of the config's structs, and for the scalars that several of them use.
type definitions map[string]*schema

// of gives the shape that document.checkShape accepts. That takes null for anything, and any scalar for text.
func (d definitions) of(t reflect.Type) *schema {
	switch t {
	case reflect.TypeFor[time.Duration]():
		const syntax = `^([-+]?0|\+?(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+|-(0+(ns|us|ms|s|m|h))+)$`
		return d.named("duration", &schema{Type: []string{"string", "null"}, Pattern: syntax})
	case reflect.TypeFor[finding.Severity]():
		return d.named("severity", &schema{Enum: []any{finding.Critical, finding.Warning, "", nil}})
	case reflect.TypeFor[finding.Area]():
		var areas []any
		for _, area := range finding.Areas() {
			areas = append(areas, area)
		}
		return d.named("area", &schema{Enum: append(areas, "", nil)})
	case reflect.TypeFor[finding.Code]():
		return &schema{Pattern: reasonName, Type: []string{"string"}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return d.of(t.Elem())
	case reflect.Struct:
		return d.named(t.Name(), d.ofStruct(t))
	case reflect.Map:
		return &schema{Type: []string{"object", "null"}, AdditionalProperties: d.of(t.Elem())}
	case reflect.Slice:
		return &schema{Type: []string{"array", "null"}, Items: d.of(t.Elem())}
	case reflect.Int:
		return &schema{Type: []string{"integer", "null"}}
	case reflect.Bool:
		// The YAML library takes these words for a bool even when they are quoted.
		const words = `^([yYnN]|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$`
		return d.named("bool", &schema{Type: []string{"boolean", "string", "null"}, Pattern: words})
	case reflect.String:
		return &schema{Type: []string{"string", "number", "boolean", "null"}}
	default:
		panic("no schema for " + t.String())
	}
}

func (d definitions) named(name string, s *schema) *schema {
	d[definitionPrefix+name] = s
	return &schema{Ref: "#/definitions/" + definitionPrefix + name}
}

func (d definitions) ofStruct(t reflect.Type) *schema {
	s := &schema{Type: []string{"object", "null"}, AdditionalProperties: false, Properties: map[string]*schema{}}
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		property := d.of(field.Type)
		if t == reflect.TypeFor[Paths]() && !isUnitName(field) {
			path := property
			if path.Items != nil {
				path = path.Items
			}
			path.Type, path.Pattern = []string{"string", "null"}, orEmpty(absolutePath)
		}
		s.Properties[field.Tag.Get("yaml")] = property
	}
	addLimits(t, s)
	return s
}

func orEmpty(pattern string) string { return pattern + `|^$` }

// addLimits adds those of the parser's rules that look at one value alone. It takes their limits and patterns from the parser.
func addLimits(t reflect.Type, s *schema) {
	p := s.Properties
	if _, hasSettings := t.FieldByName("settings"); hasSettings {
		p["signatures"].MaxItems, p["scripts"].MaxItems = maxSignatures, maxScripts
	}
	switch t {
	case reflect.TypeFor[file]():
		p["version"].Enum = []any{1, 0, nil}
		p["overrides"].MaxItems = maxOverrides
	case reflect.TypeFor[override]():
		s.Required = []string{"nodeSelector"}
		selector := p["nodeSelector"]
		selector.Type, selector.MinProperties, selector.PropertyNames = []string{"object"}, 1, &schema{Pattern: labelKey}
		selector.AdditionalProperties.(*schema).Pattern = orEmpty(`^` + labelName + `$`)
	case reflect.TypeFor[signature]():
		s.Required = []string{"reason", "units", "pattern"}
		p["units"].Type, p["units"].MinItems, p["units"].Items.Pattern = []string{"array"}, 1, unitName
		// Helm compiles a "regex" with Go's regexp, as the agent does.
		p["pattern"].Format, p["pattern"].MinLength = "regex", 1
		p["count"].Minimum, p["count"].Maximum = 1, facts.MaxLogTimes
	case reflect.TypeFor[script]():
		s.Required = []string{"reason", "area", "path"}
		p["path"].Pattern = `^[^ \t\n]+$`
		p["env"].PropertyNames = &schema{Pattern: variableName}
	case reflect.TypeFor[probes]():
		p["witnessNamespace"].Pattern = orEmpty(namespaceName.String())
		p["targets"].MaxItems = maxProbeTargets
	case reflect.TypeFor[ProbeTarget]():
		s.MinProperties = 1
		p["dns"].Pattern, p["tcp"].Pattern = orEmpty(dnsName.String()), orEmpty(`^[^/]+:[0-9]+$`)
	}
}

func configDefinitions() definitions {
	d := definitions{}
	d.of(reflect.TypeFor[file]())
	return d
}

func TestGeneratedChartSchema(t *testing.T) {
	const path = chart + "/values.schema.json"
	var whole struct {
		Schema               string                     `json:"$schema"`
		Type                 string                     `json:"type"`
		AdditionalProperties bool                       `json:"additionalProperties"`
		Properties           json.RawMessage            `json:"properties"`
		Definitions          map[string]json.RawMessage `json:"definitions"`
	}
	if err := json.Unmarshal([]byte(testkit.Read(t, path)), &whole); err != nil {
		t.Fatal(err)
	}
	maps.DeleteFunc(whole.Definitions, func(name string, _ json.RawMessage) bool { return strings.HasPrefix(name, definitionPrefix) })
	for name, definition := range configDefinitions() {
		whole.Definitions[name] = toJSON(t, definition)
	}
	testkit.Generated(t, path, string(toJSON(t, whole))+"\n")
}

func toJSON(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return text
}
