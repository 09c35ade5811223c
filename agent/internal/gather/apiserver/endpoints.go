//go:build linux

package apiserver

import (
	"bytes"
	"context"
	"crypto/sha256"
	"net/http"
	"net/netip"
	"net/url"
	"slices"

	"github.com/nodewhy/nodewhy/agent/internal/apiclient"
	"github.com/nodewhy/nodewhy/agent/internal/gather"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// maxSlices bounds what one node reads. A slice holds 100 endpoints of one family.
const maxSlices = 6

// Endpoint is a ready pod behind a Service, with the Service's first UDP port.
type Endpoint struct {
	Address   netip.AddrPort
	Node, Pod string
}

// EndpointQuery asks for a sample of a Service's endpoints.
type EndpointQuery struct {
	Namespace, Service string
	// Selector finds the Service's EndpointSlices.
	Selector string
	// Seed decides the sample, so that each node has its own and keeps it.
	Seed string
	// Count endpoints are wanted in the family of each of Families.
	Count    int
	Families []netip.Addr
}

// Endpoints returns the sample. kubelet may not read EndpointSlices, so without an account that may it reads the Endpoints.
func (d Directory) Endpoints(ctx context.Context, q EndpointQuery) ([]Endpoint, error) {
	if own := d.api.env.API; own != nil {
		if found, err := q.fromSlices(ctx, own); !apiclient.HasStatus(err, http.StatusForbidden) {
			return found, err
		}
	}
	path := "/api/v1/namespaces/" + url.PathEscape(q.Namespace) + "/endpoints/" + url.PathEscape(q.Service)
	object, err := getAsKubelet[endpointsObject](ctx, d.api, apiclient.Request{Path: path, Query: apiclient.FromCache()})
	if apiclient.HasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	return q.sample(object.ready()), err
}

// fromSlices lists only the slices' names, and then reads as few as it needs.
func (q EndpointQuery) fromSlices(ctx context.Context, client *apiclient.Client) ([]Endpoint, error) {
	type named struct{ Metadata struct{ Name string } }
	path, query := "/apis/discovery.k8s.io/v1/namespaces/"+url.PathEscape(q.Namespace)+"/endpointslices", apiclient.FromCache()
	query.Set("labelSelector", q.Selector)
	list, err := apiclient.Do[struct{ Items []named }](ctx, client, apiclient.Request{
		Path: path, Query: query, Accept: "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json",
	})
	if err != nil {
		return nil, err
	}
	xslices.Sort(list.Items, func(a, b named) int { return q.order(a.Metadata.Name, b.Metadata.Name) })
	var found []Endpoint
	for _, item := range list.Items[:min(len(list.Items), maxSlices)] {
		slice, err := apiclient.Do[endpointSlice](ctx, client,
			apiclient.Request{Path: path + "/" + url.PathEscape(item.Metadata.Name), Query: apiclient.FromCache()})
		if err != nil && !apiclient.HasStatus(err, http.StatusNotFound) {
			return nil, err
		}
		if found = q.sample(append(found, slice.ready()...)); len(found) == q.Count*len(q.Families) {
			break
		}
	}
	return found, nil
}

// order is rendezvous hashing: a node that joins or leaves changes few other nodes' samples.
func (q EndpointQuery) order(a, b string) int {
	first, second := sha256.Sum256([]byte(q.Seed+"/"+a)), sha256.Sum256([]byte(q.Seed+"/"+b))
	return bytes.Compare(first[:], second[:])
}

func (q EndpointQuery) sample(all []Endpoint) (sample []Endpoint) {
	xslices.Sort(all, func(a, b Endpoint) int { return q.order(a.Node+"/"+a.Pod, b.Node+"/"+b.Pod) })
	for _, family := range q.Families {
		taken := 0
		for _, endpoint := range all {
			if endpoint.Address.Addr().BitLen() == family.BitLen() && taken < q.Count && !slices.Contains(sample, endpoint) {
				sample, taken = append(sample, endpoint), taken+1
			}
		}
	}
	return sample
}

type endpointPorts []struct {
	Port     uint16
	Protocol string
}

// endpointPod is what both kinds of object say of a pod.
type endpointPod struct {
	NodeName  string
	TargetRef struct{ Name string }
}

// at gives nothing for an endpoint that has no IP address, no node or no UDP port.
func (p endpointPod) at(ip string, ports endpointPorts) []Endpoint {
	address, err := netip.ParseAddr(ip)
	for _, port := range ports {
		if err == nil && p.NodeName != "" && port.Protocol == "UDP" {
			return []Endpoint{{netip.AddrPortFrom(address, port.Port), gather.Detail(p.NodeName), gather.Detail(p.TargetRef.Name)}}
		}
	}
	return nil
}

type endpointSlice struct {
	Ports     endpointPorts
	Endpoints []struct {
		endpointPod
		Addresses  []string
		Conditions struct{ Ready *bool }
	}
}

func (s endpointSlice) ready() (ready []Endpoint) {
	for _, endpoint := range s.Endpoints {
		if len(endpoint.Addresses) > 0 && (endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready) {
			ready = append(ready, endpoint.at(endpoint.Addresses[0], s.Ports)...)
		}
	}
	return ready
}

type endpointsObject struct {
	Subsets []struct {
		Ports     endpointPorts
		Addresses []struct {
			endpointPod
			IP string
		}
	}
}

func (e endpointsObject) ready() (ready []Endpoint) {
	for _, subset := range e.Subsets {
		for _, address := range subset.Addresses {
			ready = append(ready, address.at(address.IP, subset.Ports)...)
		}
	}
	return ready
}
