// Package grpcclient makes gRPC calls over a socket that the caller has dialled.
//
// It uses Connect's gRPC client, which runs on net/http. grpc-go would add a second HTTP/2 stack, resolvers and
// load balancers to the agent's memory.
package grpcclient

import (
	"context"
	"errors"
	"net"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
)

// MaxMessageBytes is kubelet's own limit for an answer of the runtime.
const MaxMessageBytes = 16 << 20

// BaseURL comes before a method's name. Its host is only a header.
const BaseURL = "http://localhost"

// receiveWindowBytes is how far the server may send ahead of the reader.
const receiveWindowBytes = 256 << 10

// NewTransport returns a transport that speaks HTTP/2 without TLS over what dial returns.
func NewTransport(dial func(context.Context) (net.Conn, error)) *http.Transport {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &http.Transport{
		Protocols: &protocols, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: receiveWindowBytes}, DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
	}
}

// Client is one connection. It never reconnects, so all its answers come from one process.
type Client struct{ conn *http.ClientConn }

// New takes over a socket, and closes it on failure. It does not wait for the server.
func New(ctx context.Context, socket net.Conn) (*Client, error) {
	transport := NewTransport(func(context.Context) (net.Conn, error) { return socket, nil })
	conn, err := transport.NewClientConn(ctx, "http", "localhost:80")
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return &Client{conn}, nil
}

// Close ends the connection, and the calls that are under way.
func (c *Client) Close() { _ = c.conn.Close() }

// message holds any request or response, so that Connect's generic client is compiled only once.
type message struct{ proto.Message }

// sender adapts a connection to connect.HTTPClient.
type sender struct{ *http.ClientConn }

func (s sender) Do(request *http.Request) (*http.Response, error) { return s.RoundTrip(request) }

// Call calls a method such as "/csi.v1.Identity/Probe", and fills response. metadata may be nil.
// connect.CodeOf gives an error's status.
func (c *Client) Call(ctx context.Context, method string, metadata map[string]string, request, response proto.Message) error {
	intoResponse := connect.WithResponseInitializer(func(_ connect.Spec, into any) error {
		into.(*message).Message = response
		return nil
	})
	client := connect.NewClient[message, message](sender{c.conn}, BaseURL+method,
		connect.WithGRPC(), connect.WithReadMaxBytes(MaxMessageBytes), intoResponse)
	call := connect.NewRequest(&message{request})
	for key, value := range metadata {
		call.Header().Set(key, value)
	}
	_, err := client.CallUnary(ctx, call)
	return err
}

// Message returns an error's text without its status code. It is empty for nil.
func Message(err error) string {
	if status, ok := errors.AsType[*connect.Error](err); ok {
		return status.Message()
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
