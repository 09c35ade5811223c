// Package grpcclient makes unary gRPC calls over a socket that the caller has dialled, with net/http's HTTP/2.
//
// A gRPC library keeps a whole answer in memory, and the size of the runtime's lists is the tenants' choice.
// It would also link protobuf's reflection, which takes 2 MiB on every node.
package grpcclient

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
)

const (
	// MaxMessageBytes is kubelet's own limit for an answer of the runtime.
	MaxMessageBytes = 16 << 20
	// receiveWindowBytes is how far the server may send ahead of the reader.
	receiveWindowBytes = 256 << 10
	// prefixBytes is a compression flag and a length, which come before each message.
	prefixBytes = 5
)

// Request is a message to send. The method's name is that of the generated code.
type Request interface{ MarshalVT() ([]byte, error) }

// Response is a message to fill. It may keep the bytes.
type Response interface{ UnmarshalVT(encoded []byte) error }

// Client is one connection. It never reconnects, so all its answers come from one process.
type Client struct{ conn *http.ClientConn }

// New takes over a socket, and closes it on failure. It does not wait for the server.
func New(ctx context.Context, socket net.Conn) (*Client, error) {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	transport := &http.Transport{
		Protocols: &protocols, HTTP2: &http.HTTP2Config{MaxReceiveBufferPerStream: receiveWindowBytes}, DisableCompression: true,
		DialContext: func(context.Context, string, string) (net.Conn, error) { return socket, nil },
	}
	conn, err := transport.NewClientConn(ctx, "http", "localhost:80")
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	return &Client{conn}, nil
}

// Close ends the connection, and the calls that are under way.
func (c *Client) Close() { _ = c.conn.Close() }

// Call calls a method such as "/csi.v1.Identity/Probe", and fills response. metadata may be nil.
func (c *Client) Call(ctx context.Context, method string, metadata http.Header, request Request, response Response) error {
	return c.Stream(ctx, method, metadata, request, func(message *io.LimitedReader) error {
		if message.N > MaxMessageBytes {
			return fmt.Errorf("the answer has %d bytes, and the limit is %d", message.N, MaxMessageBytes)
		}
		encoded := make([]byte, message.N)
		if _, err := io.ReadFull(message, encoded); err != nil {
			return err
		}
		return response.UnmarshalVT(encoded)
	})
}

// Stream is Call for an answer that is too large to hold. read must read it to its end.
func (c *Client) Stream(ctx context.Context, method string, metadata http.Header, request Request, read func(*io.LimitedReader) error) error {
	response, err := c.send(ctx, method, metadata, request)
	if err == nil {
		defer response.Body.Close()
		err = outcome(response, receive(response, read))
	}
	if err != nil {
		// A connection that is closed because time ran out must not look like one that failed.
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func (c *Client) send(ctx context.Context, method string, metadata http.Header, request Request) (*http.Response, error) {
	encoded, err := request.MarshalVT()
	if err != nil {
		return nil, err
	}
	body := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(encoded))), encoded...) //nolint:gosec // requests are tiny
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost"+method, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	call.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	maps.Copy(call.Header, metadata)
	return c.conn.RoundTrip(call)
}

// receive reads the body to its end, because the status follows it.
func receive(response *http.Response, read func(*io.LimitedReader) error) error {
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound: // an HTTP/2 server that knows no gRPC
		return StatusError{Unimplemented, "HTTP status " + response.Status}
	default:
		return errors.New("HTTP status " + response.Status)
	}
	var prefix [prefixBytes]byte
	if _, err := io.ReadFull(response.Body, prefix[:]); err != nil {
		return err
	}
	message := &io.LimitedReader{R: response.Body, N: int64(binary.BigEndian.Uint32(prefix[1:]))}
	if err := read(message); err != nil {
		return err
	}
	if message.N > 0 {
		return io.ErrUnexpectedEOF
	}
	_, err := io.Copy(io.Discard, response.Body)
	return err
}
