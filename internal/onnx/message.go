package onnx

import "google.golang.org/protobuf/encoding/protowire"

// message is an encoded protobuf message. As with the built-in append, its append methods return the extended message.
type message []byte

func (m message) appendInt(field protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) appendBytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) appendString(field protowire.Number, value string) message {
	return m.appendBytes(field, []byte(value))
}

// appendFieldHeader appends the tag and the length of a length-delimited field. The caller appends its content.
func (m message) appendFieldHeader(field protowire.Number, length int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.BytesType), uint64(length))
}

// extractField returns the content of each occurrence of a length-delimited field, and m without those occurrences.
func (m message) extractField(field protowire.Number) (values []message, remainder message, err error) {
	for len(m) > 0 {
		number, wireType, length := protowire.ConsumeField(m)
		if length < 0 {
			return nil, nil, protowire.ParseError(length)
		}
		if number == field && wireType == protowire.BytesType {
			_, _, tagLength := protowire.ConsumeTag(m)
			value, _ := protowire.ConsumeBytes(m[tagLength:])
			values = append(values, value)
		} else {
			remainder = append(remainder, m[:length]...)
		}
		m = m[length:]
	}
	return values, remainder, nil
}

// transformField returns a copy of m in which transform has been applied, in order, to each occurrence of a field.
func (m message) transformField(field protowire.Number, transform func(message) (message, error)) (message, error) {
	values, result, err := m.extractField(field)
	if err != nil {
		return nil, err
	}
	for _, value := range values {
		transformed, err := transform(value)
		if err != nil {
			return nil, err
		}
		result = result.appendBytes(field, transformed)
	}
	return result, nil
}
