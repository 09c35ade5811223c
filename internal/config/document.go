package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// key is the path to a value: mapping keys and list indexes.
type key []string

func (k key) with(step string) key { return append(slices.Clip(k), step) }

// maxValues bounds the work that aliases can multiply. A real file has a few hundred.
const maxValues = 50_000

// document is a parsed file and what is wrong with it so far.
type document struct {
	root    *yaml.Node
	refused []problem
	// values counts those whose shape has been checked.
	values int
}

type problem struct {
	line int
	text string
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// refuse records a problem with the value at a key, or with the nearest one that exists.
func (d *document) refuse(at key, format string, args ...any) {
	node, line := d.root, d.root.Line
	for _, step := range at {
		name, value := child(node, step)
		if value == nil {
			break
		}
		node, line = value, name.Line
	}
	text := cmp.Or(strings.Join(at, "."), "the file") + ": " + fmt.Sprintf(format, args...)
	d.refused = append(d.refused, problem{line, finding.Printable(text, 1024)})
}

// refusal records a problem with one field of an entry.
type refusal func(field, format string, args ...any)

func (d *document) refusalAt(entry key) refusal {
	return func(field, format string, args ...any) { d.refuse(entry.with(field), format, args...) }
}

func child(node *yaml.Node, step string) (name, value *yaml.Node) {
	for i, item := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode && strconv.Itoa(i) == step:
			return item, item
		case node.Kind == yaml.MappingNode && i%2 == 0 && item.Value == step:
			return item, node.Content[i+1]
		}
	}
	return nil, nil
}

// problems returns every problem at once, in the file's order.
func (d *document) problems() error {
	xslices.SortStable(d.refused, func(a, b problem) int { return a.line - b.line })
	errs := xslices.Map(d.refused, func(p problem) error { return fmt.Errorf("line %d: %s", p.line, p.text) })
	return errors.Join(errs...)
}

// decode fills into, after checking keys and types itself: the library's
// errors name Go types, where a user needs the key.
func (d *document) decode(into *file) error {
	if d.root == nil {
		return nil
	}
	d.checkShape(d.root, reflect.TypeFor[file](), nil)
	if d.values > maxValues {
		return fmt.Errorf("over %d values, counting each use of an alias", maxValues)
	}
	if err := d.problems(); err != nil {
		return err
	}
	return d.root.Decode(into)
}

func (d *document) checkShape(node *yaml.Node, want reflect.Type, at key) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if want.Kind() == reflect.Pointer {
		want = want.Elem()
	}
	d.values++
	switch kind := want.Kind(); {
	case isNull(node), d.values > maxValues:
	case kind == reflect.Struct || kind == reflect.Map:
		d.checkMapping(node, want, at)
	case kind == reflect.Slice && node.Kind != yaml.SequenceNode:
		d.refuse(at, "must be a list, such as [a, b]")
	case kind == reflect.Slice:
		for i, item := range node.Content {
			d.checkShape(item, want.Elem(), at.with(strconv.Itoa(i)))
		}
	case node.Kind != yaml.ScalarNode:
		d.refuse(at, "must be %s", describe(want))
	case node.Decode(reflect.New(want).Interface()) != nil, kind == reflect.Int && node.ShortTag() == "!!float":
		d.refuse(at, "must be %s, not %q", describe(want), node.Value)
	}
}

func (d *document) checkMapping(node *yaml.Node, want reflect.Type, at key) {
	fields := map[string]reflect.Type{}
	if want.Kind() == reflect.Struct {
		for _, field := range reflect.VisibleFields(want) {
			if !field.Anonymous {
				fields[field.Tag.Get("yaml")] = field.Type
			}
		}
	}
	names := slices.Sorted(maps.Keys(fields))
	if node.Kind != yaml.MappingNode {
		d.refuse(at, "must be a mapping of `key: value` lines%s", listKeys(names))
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		name, value := pair[0].Value, pair[1]
		inner := at.with(name)
		switch field, known := fields[name]; {
		case pair[0].ShortTag() == "!!merge":
			d.refuse(inner, "merge keys are not supported; write the values out")
		case want.Kind() == reflect.Map:
			d.checkShape(value, want.Elem(), inner)
		case known:
			d.checkShape(value, field, inner)
		default:
			d.values++
			d.refuse(inner, "unknown key%s", cmp.Or(suggestion(name, names), listKeys(names)))
		}
	}
}

func listKeys(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "; the keys here are " + strings.Join(names, ", ")
}

func describe(t reflect.Type) string {
	names := map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.Int: "a whole number", reflect.Int64: "a duration with a unit, such as 30s or 5m",
	}
	return cmp.Or(names[t.Kind()], "text")
}

// suggestion offers the name that differs only in case and separators.
func suggestion(typed string, names []string) string {
	bare := strings.NewReplacer("-", "", "_", "", " ", "").Replace(typed)
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, bare) }); i >= 0 {
		return " (did you mean " + names[i] + "?)"
	}
	return ""
}
