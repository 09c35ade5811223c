package grpcclient_test

import (
	"context"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/nodewhy/nodewhy/agent/internal/grpcclient"
)

func connect(t *testing.T, serve func(net.Listener) error) *grpcclient.Client {
	t.Helper()
	listener, err := net.Listen("unix", filepath.Join(t.TempDir(), "s"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() { _ = serve(listener) }()
	socket, err := net.Dial("unix", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	client, err := grpcclient.New(t.Context(), socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

const refusal = "100% of größe\nis used"

// answer is a grpc-go handler whose method's name says what it does.
func answer(_ any, stream grpc.ServerStream) error {
	var request wrapperspb.StringValue
	if err := stream.RecvMsg(&request); err != nil {
		return err
	}
	switch method, _ := grpc.MethodFromServerStream(stream); method {
	case "/test/Echo":
		return stream.SendMsg(wrapperspb.String(request.GetValue() + metadata.ValueFromIncomingContext(stream.Context(), "suffix")[0]))
	case "/test/Huge":
		return stream.SendMsg(wrapperspb.String(strings.Repeat("x", grpcclient.MaxMessageBytes)))
	case "/test/RefuseLate":
		_ = stream.SendMsg(wrapperspb.String("half"))
	case "/test/Hang":
		<-stream.Context().Done()
	case "/test/Nothing":
		return nil
	}
	return status.Error(codes.ResourceExhausted, refusal)
}

func TestCallsToARealServer(t *testing.T) {
	server := grpc.NewServer(grpc.UnknownServiceHandler(answer))
	defer server.Stop()
	client := connect(t, server.Serve)
	for _, c := range []struct {
		method, message string
		within          time.Duration
		want            grpcclient.Code
	}{
		{"Refuse", refusal, time.Minute, grpcclient.ResourceExhausted},
		{"RefuseLate", refusal, time.Minute, grpcclient.ResourceExhausted},
		{"Huge", "the limit is", time.Minute, grpcclient.Unavailable},
		{"Nothing", "EOF", time.Minute, grpcclient.Unavailable},
		{"Hang", "deadline", 50 * time.Millisecond, grpcclient.DeadlineExceeded},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), c.within)
		err := client.Call(ctx, "/test/"+c.method, nil, grpcclient.Raw{}, &grpcclient.Raw{})
		cancel()
		if grpcclient.CodeOf(err) != c.want || !strings.Contains(grpcclient.Message(err), c.message) {
			t.Errorf("%s: got %v, want status %d with %q", c.method, err, c.want, c.message)
		}
	}
	// The connection outlasts them all.
	var response grpcclient.Raw
	long := strings.Repeat("y", 1<<20)
	err := client.Call(t.Context(), "/test/Echo", http.Header{"Suffix": {"!"}}, grpcclient.Strings(long), &response)
	if err != nil || string(response.At(1)) != long+"!" {
		t.Errorf("the echo has %d bytes: %v", len(response), err)
	}
	server.Stop()
	if err := client.Call(t.Context(), "/test/Echo", nil, grpcclient.Raw{}, &response); grpcclient.CodeOf(err) != grpcclient.Unavailable {
		t.Errorf("after the server has gone: %v", err)
	}
}

func TestAServerThatKnowsNoGRPCImplementsNothing(t *testing.T) {
	server := &http.Server{Handler: http.NotFoundHandler(), Protocols: new(http.Protocols), ReadHeaderTimeout: time.Minute}
	server.Protocols.SetUnencryptedHTTP2(true)
	err := connect(t, server.Serve).Call(t.Context(), "/test/Echo", nil, grpcclient.Raw{}, &grpcclient.Raw{})
	if grpcclient.CodeOf(err) != grpcclient.Unimplemented {
		t.Errorf("got %v", err)
	}
}
