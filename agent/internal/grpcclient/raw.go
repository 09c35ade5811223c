package grpcclient

import "google.golang.org/protobuf/encoding/protowire"

// Raw is an encoded protobuf message. It serves for the calls that are too small to be worth generated code.
type Raw []byte

// Strings returns a message that has only strings, in the fields from 1 on.
func Strings(fields ...string) (m Raw) {
	for i, field := range fields {
		m = protowire.AppendString(protowire.AppendTag(m, protowire.Number(i+1), protowire.BytesType), field)
	}
	return m
}

// MarshalVT makes it a Request.
func (m Raw) MarshalVT() ([]byte, error) { return m, nil }

// UnmarshalVT makes it a Response.
func (m *Raw) UnmarshalVT(encoded []byte) error {
	*m = encoded
	return nil
}

// All returns the values of a field that is a string or a message.
func (m Raw) All(field protowire.Number) (values []Raw) {
	for len(m) > 0 {
		number, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			break
		}
		if number == field && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(m[protowire.SizeTag(number):])
			values = append(values, value)
		}
		m = m[size:]
	}
	return values
}

// At follows nested fields, and returns nothing if one is missing.
func (m Raw) At(fields ...protowire.Number) Raw {
	for _, field := range fields {
		values := m.All(field)
		if len(values) == 0 {
			return nil
		}
		m = values[0]
	}
	return m
}
