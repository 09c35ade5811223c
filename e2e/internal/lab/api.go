package lab

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// APIServer is the API server's URL inside a lab.
const APIServer = "https://192.168.77.1:6443"

// Address is a machine's IP address inside a lab.
func Address(machine string) string {
	return map[string]string{ControlPlane: "192.168.77.1", Node1: "192.168.77.11", Node2: "192.168.77.12", Node3: "192.168.77.13"}[machine]
}

// Client makes requests from inside a machine's network, to IP addresses.
func (c *Cluster) Client(machine string) *http.Client { return c.client(machine, nil) }

func (c *Cluster) client(machine string, config *tls.Config) *http.Client {
	namespace := "/proc/" + c.PID(machine) + "/ns/net"
	transport := &http.Transport{
		TLSClientConfig: config,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			return openIn(namespace, func() (net.Conn, error) { return new(net.Dialer).DialContext(ctx, network, address) })
		},
	}
	c.T.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: 30 * time.Second}
}

// Listen listens on a TCP address inside a machine's network.
func (c *Cluster) Listen(machine, address string) net.Listener {
	c.T.Helper()
	listener, err := openIn("/proc/"+c.PID(machine)+"/ns/net", func() (net.Listener, error) { return net.Listen("tcp", address) })
	c.Must(err)
	return listener
}

// Dial opens a socket inside a machine's network. It closes with the test.
func (c *Cluster) Dial(machine, network, address string) net.Conn {
	c.T.Helper()
	conn, err := openIn("/proc/"+c.PID(machine)+"/ns/net", func() (net.Conn, error) { return net.Dial(network, address) })
	c.Must(err)
	c.T.Cleanup(func() { _ = conn.Close() })
	return conn
}

// openIn opens a socket in a network namespace. A socket stays where it was created.
func openIn[Socket any](namespace string, open func() (Socket, error)) (socket Socket, err error) {
	// The thread must go back and live on: its end would kill the children that it started with Pdeathsig.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	outer, err := os.Open("/proc/thread-self/ns/net")
	if err != nil {
		return socket, err
	}
	defer outer.Close()
	inner, err := os.Open(namespace)
	if err != nil {
		return socket, err
	}
	defer inner.Close()
	if err := unix.Setns(int(inner.Fd()), unix.CLONE_NEWNET); err != nil {
		return socket, fmt.Errorf("entering %s: %w", namespace, err)
	}
	socket, openErr := open()
	if err := unix.Setns(int(outer.Fd()), unix.CLONE_NEWNET); err != nil {
		panic(fmt.Errorf("leaving %s: %w", namespace, err))
	}
	return socket, openErr
}

func (c *Cluster) connect() {
	admin, err := tls.LoadX509KeyPair(c.StatePath("pki/admin.crt"), c.StatePath("pki/admin.key"))
	c.Must(err)
	ca, err := os.ReadFile(c.StatePath("pki/ca.crt"))
	c.Must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	c.api = c.client(ControlPlane, &tls.Config{Certificates: []tls.Certificate{admin}, RootCAs: roots})
}

// ErrNotFound is an HTTP 404.
var ErrNotFound = errors.New("not found")

// Fetch returns the body of a successful response.
func Fetch(client *http.Client, method, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequest(method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	switch {
	case response.StatusCode == http.StatusNotFound:
		return nil, fmt.Errorf("%s %s: %w", method, url, ErrNotFound)
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return answer, err
}

// Get decodes an API path, such as /api/v1/nodes/node1, into a struct.
func (c *Cluster) Get(path string, into any) error {
	body, err := Fetch(c.api, http.MethodGet, APIServer+path, nil)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}

// Create posts an object's JSON to a collection.
func (c *Cluster) Create(path string, object []byte) error {
	_, err := Fetch(c.api, http.MethodPost, APIServer+path, object)
	return err
}

// Replace puts an object's JSON at its path, or at that of its status.
func (c *Cluster) Replace(path string, object []byte) error {
	_, err := Fetch(c.api, http.MethodPut, APIServer+path, object)
	return err
}

// Delete removes an object or a collection at once, if it exists.
func (c *Cluster) Delete(path string) {
	c.T.Helper()
	_, err := Fetch(c.api, http.MethodDelete, APIServer+path, []byte(`{"gracePeriodSeconds": 0}`))
	if !errors.Is(err, ErrNotFound) {
		c.Must(err)
	}
}

func (c *Cluster) deleteWorkloads() {
	var namespaces struct {
		Items []struct{ Metadata struct{ Name string } }
	}
	c.Must(c.Get("/api/v1/namespaces", &namespaces))
	for _, item := range namespaces.Items {
		in := "/namespaces/" + item.Metadata.Name
		for _, kind := range []string{"/daemonsets", "/deployments", "/replicasets"} {
			c.Delete("/apis/apps/v1" + in + kind)
		}
		c.Delete("/api/v1" + in + "/pods?fieldSelector=metadata.name!%3D" + Resident(Node2))
		c.Delete("/api/v1" + in + "/events")
	}
}

// Condition is one of a Node's conditions.
type Condition struct {
	Type, Status, Reason, Message         string
	LastHeartbeatTime, LastTransitionTime time.Time
}

// Conditions returns a Node's conditions by type.
func (c *Cluster) Conditions(node string) (map[string]Condition, error) {
	var object struct {
		Status struct{ Conditions []Condition }
	}
	err := c.Get("/api/v1/nodes/"+node, &object)
	byType := map[string]Condition{}
	for _, condition := range object.Status.Conditions {
		byType[condition.Type] = condition
	}
	return byType, err
}

// HasCondition is a probe for a condition's status and, unless it is empty, reason.
func (c *Cluster) HasCondition(node, conditionType, status, reason string) error {
	conditions, err := c.Conditions(node)
	got := conditions[conditionType]
	hasReason := reason == "" || got.Reason == reason
	isWanted := got.Status == status && hasReason
	if err == nil && !isWanted {
		return fmt.Errorf("%s is %q, reason %q: %s", conditionType, got.Status, got.Reason, got.Message)
	}
	return err
}

// AwaitCondition waits for HasCondition, and returns how long that took.
func (c *Cluster) AwaitCondition(node, conditionType, status, reason string, within time.Duration) time.Duration {
	c.T.Helper()
	return c.Eventually(within, fmt.Sprintf("%s=%s %s on %s", conditionType, status, reason, node), func() error {
		return c.HasCondition(node, conditionType, status, reason)
	})
}

// Event is a Kubernetes Event.
type Event struct {
	Type, Reason, Message string
	Source                struct{ Component string }
}

// Events returns the Events about the Node or pod of that name.
func (c *Cluster) Events(name string) []Event {
	c.T.Helper()
	var list struct{ Items []Event }
	c.Must(c.Get("/api/v1/events?fieldSelector=involvedObject.name%3D"+name, &list))
	return list.Items
}
