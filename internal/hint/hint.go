// Package hint attaches a suggested fix to an error, separately from its message.
package hint

import (
	"errors"
	"fmt"
	"strings"
)

// hintError wraps an error with a hint.
type hintError struct {
	cause error
	hint  string
}

func (e hintError) Error() string { return e.cause.Error() }
func (e hintError) Unwrap() error { return e.cause }

// Add wraps err with a hint, formatted as by [fmt.Sprintf]. The error message is unchanged.
func Add(err error, format string, args ...any) error {
	return hintError{cause: err, hint: fmt.Sprintf(format, args...)}
}

// Get returns the outermost hint in the chain of err, or "" if there is none.
func Get(err error) string {
	if wrapper, ok := errors.AsType[hintError](err); ok {
		return wrapper.hint
	}
	return ""
}

// messageError wraps an error and overrides its message.
type messageError struct {
	cause   error
	message string
}

func (e messageError) Error() string { return e.message }
func (e messageError) Unwrap() error { return e.cause }

// ReplaceText wraps err and applies replacer to its message, but not to its hint. It returns nil if err is nil.
func ReplaceText(err error, replacer *strings.Replacer) error {
	if err == nil {
		return nil
	}
	return messageError{cause: err, message: replacer.Replace(err.Error())}
}
