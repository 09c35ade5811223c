// Package cluster is how the commands talk to the API server. It uses client-go's REST client with the types of k8s.io/api.
// It does not use the clientset, which links every API group into the binary.
package cluster

import (
	"cmp"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the same auth providers as kubectl, such as oidc
	"k8s.io/client-go/rest"

	"github.com/nodewhy/nodewhy/internal/buildinfo"
)

const defaultTimeout = 15 * time.Second

// Client makes requests with the user's credentials. It waits and retries when the API server throttles it.
type Client struct {
	rest   *rest.RESTClient
	config *rest.Config
	// clockOffset is how far the API server's clock was ahead of this machine's at its last response.
	clockOffset atomic.Int64
}

// New logs in to the cluster that config describes.
func New(config *rest.Config) (*Client, error) {
	c := &Client{config: rest.CopyConfig(config)}
	c.config.UserAgent = "nodewhy/" + buildinfo.Version()
	c.config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	c.config.QPS = -1 // cleanup patches thousands of Nodes, and the API server does the throttling
	c.config.WarningHandler = rest.NoWarnings{}
	// client-go needs the scheme only to decode the Status of a failed request, and the lists that come as protobuf.
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.NodeList{}, &corev1.PodList{})
	metav1.AddToGroupVersion(scheme, schema.GroupVersion{Version: "v1"})
	c.config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if err := logIn(c.config); err != nil {
		return nil, fmt.Errorf("logging in to %s: %w", config.Host, err)
	}
	transport, err := rest.TransportFor(c.config)
	if err != nil {
		return nil, err
	}
	c.rest, err = rest.UnversionedRESTClientForConfigAndClient(c.config,
		&http.Client{Transport: c.observe(transport), Timeout: c.Timeout()})
	return c, err
}

// Server is the API server's address.
func (c *Client) Server() string { return c.config.Host }

// Timeout is how long one request may take.
func (c *Client) Timeout() time.Duration { return c.config.Timeout }

// Now is the time by the API server's clock, so that ages are right on a laptop whose clock is wrong.
func (c *Client) Now() time.Time { return time.Now().Add(time.Duration(c.clockOffset.Load())) }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// observe reads the API server's clock from each response, and makes sure that a throttled request is retried.
func (c *Client) observe(next http.RoundTripper) roundTripper {
	// The Date header is in whole seconds, and the response took time to arrive.
	const precision = 5 * time.Second
	return func(request *http.Request) (*http.Response, error) {
		response, err := next.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
			c.clockOffset.Store(int64(time.Until(date).Truncate(precision)))
		}
		// client-go retries only if it is told how long to wait, and a proxy in front of the API server may not say.
		if response.StatusCode == http.StatusTooManyRequests && response.Header.Get("Retry-After") == "" {
			response.Header.Set("Retry-After", "1")
		}
		return response, nil
	}
}

// logIn runs the kubeconfig's credential plugin, if it has one. The plugin may wait for a person, and that time must not
// count against a request's timeout. client-go runs it only for a request and then caches the result, so logIn makes
// a request that is never sent.
func logIn(config *rest.Config) error {
	transport, err := rest.HTTPWrappersForConfig(config, roundTripper(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}))
	if err != nil {
		return err
	}
	response, err := transport.RoundTrip(&http.Request{Header: http.Header{}})
	if err != nil {
		return err
	}
	return response.Body.Close()
}
