package grpcclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Code is a gRPC status code.
type Code int

// The codes that callers tell apart.
const (
	OK                Code = 0
	DeadlineExceeded  Code = 4
	ResourceExhausted Code = 8
	Unimplemented     Code = 12
	Unavailable       Code = 14
)

// StatusError is an error that the server itself returned.
type StatusError struct {
	Code    Code
	Message string
}

func (e StatusError) Error() string { return fmt.Sprintf("gRPC status %d: %s", e.Code, e.Message) }

// CodeOf returns the status that a call ended with. It is Unavailable if the connection failed.
func CodeOf(err error) Code {
	switch status, isStatus := errors.AsType[StatusError](err); {
	case err == nil:
		return OK
	case isStatus:
		return status.Code
	case errors.Is(err, context.DeadlineExceeded):
		return DeadlineExceeded
	}
	return Unavailable
}

// Message returns an error's text without its status code. It is empty for nil.
func Message(err error) string {
	if status, isStatus := errors.AsType[StatusError](err); isStatus {
		return status.Message
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

// outcome is the error of a call whose message was read with readErr.
func outcome(response *http.Response, readErr error) error {
	// A call that fails has no message, and its status comes in the headers.
	field := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	code, err := strconv.Atoi(field("Grpc-Status"))
	switch {
	case err != nil:
		return cmp.Or(readErr, errors.New("the answer has no gRPC status"))
	case Code(code) != OK:
		message, _ := url.PathUnescape(field("Grpc-Message")) // the status stands without it
		return StatusError{Code(code), strings.TrimSpace(message)}
	}
	return readErr
}
