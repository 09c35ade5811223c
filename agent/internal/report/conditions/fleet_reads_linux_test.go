package conditions

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/nodewhy/nodewhy/agent/internal/apiclient"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/agent/internal/gather/apiserver"
)

const (
	witnessService    = "bench-witness"
	endpointsPerSlice = 100
	podsPerNode       = 30
	// The API server indexes pods by node, so the agents can share a few nodes' pods.
	nodesWithPods = 10
)

// createWhatIsRead makes the witnesses' EndpointSlices, at the projected size, and some nodes' pods.
func (f *fleet) createWhatIsRead() {
	create := func(path, format string, args ...any) {
		request := apiclient.Request{Method: http.MethodPost, Path: path, Body: fmt.Appendf(nil, format, args...)}
		if _, err := apiclient.Do[json.RawMessage](f.Context(), f.clients[0], request); err != nil {
			f.Fatal(err)
		}
	}
	for slice := range projectedSize / endpointsPerSlice {
		var endpoints []string
		for i := range endpointsPerSlice {
			endpoints = append(endpoints, fmt.Sprintf(`{"addresses":["10.200.%d.%d"],"conditions":{"ready":true},
"nodeName":"bench-%[3]d","targetRef":{"kind":"Pod","namespace":"default","name":"witness-%[3]d"}}`, slice, 1+i, slice*endpointsPerSlice+i))
		}
		create("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", `{"addressType":"IPv4","ports":[{"port":20261,"protocol":"UDP"}],
"metadata":{"name":"%s-%d","labels":{"kubernetes.io/service-name":%[1]q}},"endpoints":[%[3]s]}`, witnessService, slice, strings.Join(endpoints, ","))
	}
	for i := range nodesWithPods * podsPerNode {
		create("/api/v1/namespaces/default/pods", `{"metadata":{"name":"bench-%d"},
"spec":{"nodeName":"bench-%d","containers":[{"name":"main","image":"registry.example/shop/app:v1"}]}}`, i, i%nodesWithPods)
	}
}

// measureReads covers what the prober and the ledger ask. The witness itself asks nothing.
func (f *fleet) measureReads(idleCores float64) {
	each := func(name string, ask func(i int, client *apiclient.Client) error) {
		f.measure(name, idleCores, func() {
			for i, client := range f.clients {
				if err := ask(i, client); err != nil {
					f.Fatalf("%s: %v", name, err)
				}
			}
		})
	}
	directory := func(client *apiclient.Client) apiserver.Directory {
		return apiserver.NewDirectory(gather.Env{API: client}, nil)
	}
	each("each samples the witnesses' EndpointSlices", func(i int, client *apiclient.Client) error {
		query := apiserver.EndpointQuery{
			Namespace: "default", Service: witnessService, Selector: "kubernetes.io/service-name=" + witnessService,
			Seed: f.monitors[i].name, Count: 7, Families: []netip.Addr{netip.IPv4Unspecified()},
		}
		sample, err := directory(client).Endpoints(f.Context(), query)
		if err == nil && len(sample) != query.Count {
			return fmt.Errorf("the sample is %v", sample)
		}
		return err
	})
	each("each reads a peer's Node and Lease", func(i int, client *apiclient.Client) error {
		_, err := directory(client).Node(f.Context(), f.monitors[(i+1)%fleetSize].name)
		return err
	})

	openPods := func(client *apiclient.Client, i int, query url.Values) (io.ReadCloser, error) {
		query.Set("fieldSelector", fmt.Sprintf("spec.nodeName=bench-%d", i%nodesWithPods))
		return client.Stream(f.Context(), apiclient.Request{Path: "/api/v1/pods", Query: query})
	}
	var list struct {
		Metadata struct{ ResourceVersion string }
		Items    []struct{}
	}
	each("each lists its node's 30 pods", func(i int, client *apiclient.Client) error {
		body, err := openPods(client, i, apiclient.FromCache())
		if err != nil {
			return err
		}
		defer body.Close()
		if err := json.NewDecoder(body).Decode(&list); err != nil || len(list.Items) == podsPerNode {
			return err
		}
		return fmt.Errorf("got %d pods", len(list.Items))
	})
	each("each renews its watch of them, over a new connection", func(i int, _ *apiclient.Client) error {
		body, err := openPods(f.connect(true), i, url.Values{"watch": {"true"}, "resourceVersion": {list.Metadata.ResourceVersion}})
		if err == nil {
			f.Cleanup(func() { _ = body.Close() })
		}
		return err
	})
}
