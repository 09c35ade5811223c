package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/nodewhy/nodewhy/checks/finding"
)

const (
	// PageSize keeps each response small, also in a cluster of thousands of Nodes.
	PageSize      = 200
	maxErrorBytes = 1024
)

// Resource is a kind of object at version v1 of its API group. Group is empty for the core group.
type Resource struct{ Group, Name string }

// The resources that several commands read.
var (
	Nodes      = Resource{Name: "nodes"}
	Pods       = Resource{Name: "pods"}
	Events     = Resource{Name: "events"}
	Services   = Resource{Name: "services"}
	DaemonSets = Resource{Group: "apps", Name: "daemonsets"}
)

// request addresses the objects of a namespace, or of the whole cluster if namespace is empty.
func (c *Client) request(method string, r Resource, namespace string) *rest.Request {
	root := "/api/v1"
	if r.Group != "" {
		root = "/apis/" + r.Group + "/v1"
	}
	// The HTTP client has a timeout for each try. A timeout here would also count the waits between throttled tries.
	return c.rest.Verb(method).Timeout(0).AbsPath(root).NamespaceIfScoped(namespace, namespace != "").Resource(r.Name)
}

func decode[T any](result rest.Result) (object T, err error) {
	if err := result.Error(); err != nil {
		return object, err
	}
	body, _ := result.Raw()
	err = json.Unmarshal(body, &object)
	return object, err
}

// requestError has a message that is safe to print. The functions of apierrors, such as IsNotFound, work on it.
type requestError struct {
	message string
	cause   error
}

func (e requestError) Error() string { return e.message }
func (e requestError) Unwrap() error { return e.cause }

// explain says which request failed, and names the permission if one is missing. It returns nil for nil.
func explain(err error, verb, resource, namespace string) error {
	if err == nil {
		return nil
	}
	where := "in the whole cluster"
	if namespace != "" {
		where = "in the namespace " + namespace
	}
	// RBAC's own message only repeats this one. Admission control also answers 403, but in other words.
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") {
		return requestError{fmt.Sprintf("this needs permission to %s %s %s", verb, resource, where), err}
	}
	return requestError{fmt.Sprintf("could not %s %s %s: %s", verb, resource, where, finding.Printable(err.Error(), maxErrorBytes)), err}
}

// Get reads one object. Like every error of this package, its error names a missing permission.
func Get[T any](ctx context.Context, c *Client, r Resource, namespace, name string) (T, error) {
	object, err := decode[T](c.request(http.MethodGet, r, namespace).Name(name).Do(ctx))
	return object, explain(err, "get", r.Name, namespace)
}

// page is one response to a list request.
type page[T any] struct {
	// The pager needs a runtime.Object, but never calls its methods.
	runtime.Object  `json:"-"`
	metav1.ListMeta `json:"metadata"`
	Items           []T `json:"items"`
}

// getPage accepts protobuf for Nodes and pods, whose lists are large. It takes a fraction of JSON's time at both ends.
func getPage[T any](ctx context.Context, request *rest.Request, options metav1.ListOptions) (page[T], error) {
	switch any(new(T)).(type) {
	case *corev1.Node, *corev1.Pod:
		request.SetHeader("Accept", runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON)
	}
	var contentType string
	result := request.VersionedParams(&options, metav1.ParameterCodec).Do(ctx).ContentType(&contentType)
	if contentType != runtime.ContentTypeProtobuf {
		return decode[page[T]](result)
	}
	list, err := result.Get()
	switch list := list.(type) {
	case *corev1.NodeList:
		return page[T]{ListMeta: list.ListMeta, Items: any(list.Items).([]T)}, err
	case *corev1.PodList:
		return page[T]{ListMeta: list.ListMeta, Items: any(list.Items).([]T)}, err
	}
	return page[T]{}, cmp.Or(err, fmt.Errorf("the API server answered with a %T", list))
}

// FirstPage reads at most options.Limit objects.
func FirstPage[T any](ctx context.Context, c *Client, r Resource, namespace string, options metav1.ListOptions) ([]T, error) {
	first, err := getPage[T](ctx, c.request(http.MethodGet, r, namespace), options)
	return first.Items, explain(err, "list", r.Name, namespace)
}

// Each visits whole objects, and holds only a page or two in memory. T is an API type, such as corev1.Node.
func Each[T any](ctx context.Context, c *Client, r Resource, namespace string, options metav1.ListOptions, visit func(T)) error {
	pages := pager.ListPager{PageSize: PageSize,
		PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			next, err := getPage[T](ctx, c.request(http.MethodGet, r, namespace), options)
			return &next, err
		}}
	err := pages.EachListItem(ctx, options, func(object runtime.Object) error {
		visit(*any(object).(*T))
		return nil
	})
	return explain(err, "list", r.Name, namespace)
}

// List collects what Each visits, without the large fields that Trim drops.
func List[T any](ctx context.Context, c *Client, r Resource, namespace string, options metav1.ListOptions) (objects []T, err error) {
	err = Each(ctx, c, r, namespace, options, func(object T) {
		Trim(&object)
		objects = append(objects, object)
	})
	return objects, err
}

// Trim drops the fields that make up most of an object's size, so that a list of 5,000 Nodes or pods stays small.
func Trim(object any) {
	if meta, ok := object.(metav1.Object); ok {
		meta.SetManagedFields(nil)
	}
	switch o := object.(type) {
	case *corev1.Node:
		o.Annotations, o.Status.Images = nil, nil
	case *corev1.Pod:
		o.Annotations = nil
		for _, containers := range [][]corev1.Container{o.Spec.InitContainers, o.Spec.Containers} {
			for i := range containers {
				c := &containers[i]
				c.Command, c.Env, c.VolumeMounts = nil, nil, nil
				if c.Name != AgentContainer {
					c.Args = nil
				}
			}
		}
	}
}

// Names lists the objects' names. It asks the API server for their metadata only.
func (c *Client) Names(ctx context.Context, r Resource, namespace string) (names []string, err error) {
	const metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	list, err := decode[metav1.PartialObjectMetadataList](c.request(http.MethodGet, r, namespace).SetHeader("Accept",
		metadataOnly).Do(ctx))
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names, explain(err, "list", r.Name, namespace)
}

// CreatePod creates a pod in the namespace that it names.
func (c *Client) CreatePod(ctx context.Context, pod corev1.Pod) error {
	body, err := json.Marshal(pod)
	if err == nil {
		err = c.request(http.MethodPost, Pods, pod.Namespace).SetHeader("Content-Type",
			runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
	}
	return explain(err, "create", Pods.Name, pod.Namespace)
}

// Delete deletes an object with no grace period. An object that does not exist is no error.
func (c *Client) Delete(ctx context.Context, r Resource, namespace, name string) error {
	err := c.request(http.MethodDelete, r, namespace).Name(name).Param("gracePeriodSeconds", "0").Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return explain(err, "delete", r.Name, namespace)
}

// SetCondition writes one condition of a Node. It fails with a conflict if the Node has changed since it was read.
func (c *Client) SetCondition(ctx context.Context, node corev1.Node, condition corev1.NodeCondition) error {
	entry, err := json.Marshal(condition)
	if err != nil {
		return err
	}
	const patch = `{"metadata":{"resourceVersion":%q},"status":{"conditions":[%s]}}`
	return c.patchNodeStatus(ctx, node.Name, fmt.Appendf(nil, patch, node.ResourceVersion, entry))
}

// RemoveConditions removes the conditions of these types from a Node, if it has them.
func (c *Client) RemoveConditions(ctx context.Context, node string, conditionTypes ...string) error {
	var entries []string
	for _, conditionType := range conditionTypes {
		entries = append(entries, fmt.Sprintf(`{"type":%q,"$patch":"delete"}`, conditionType))
	}
	return c.patchNodeStatus(ctx, node, fmt.Appendf(nil, `{"status":{"conditions":[%s]}}`, strings.Join(entries, ",")))
}

// patchNodeStatus uses a strategic merge patch, because a plain merge patch would replace the whole list of conditions.
func (c *Client) patchNodeStatus(ctx context.Context, node string, patch []byte) error {
	request := c.request(http.MethodPatch, Nodes, "").Name(node).SubResource("status")
	err := request.SetHeader("Content-Type", string(types.StrategicMergePatchType)).Body(patch).Do(ctx).Error()
	return explain(err, "patch", "nodes/status", "")
}
