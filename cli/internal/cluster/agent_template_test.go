package cluster_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/nodewhy/nodewhy/cli/internal/cluster"
)

func TestARenamedDaemonSetIsFoundThroughTheUsersRole(t *testing.T) {
	api := http.NewServeMux()
	answer := func(pattern, body string) {
		api.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })
	}
	answer("POST /apis/authorization.k8s.io/v1/selfsubjectrulesreviews",
		`{"status": {"resourceRules": [{"resources": ["daemonsets"], "resourceNames": ["other", "doctor"]}]}}`)
	const daemonSets = "GET /apis/apps/v1/namespaces/kube-system/daemonsets/"
	answer(daemonSets+"other", `{"spec": {"template": {"spec": {"containers": [{"image": "theirs"}]}}}}`)
	answer(daemonSets+"doctor", `{"spec": {"template": {
		"metadata": {"labels": {"app.kubernetes.io/name": "nodewhy", "app.kubernetes.io/component": "agent"}},
		"spec": {"hostNetwork": true, "hostPID": true, "containers": [{"image": "ours"}]}}}}`)
	server := httptest.NewServer(api)
	defer server.Close()
	client, err := cluster.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	if agent, found := client.AgentTemplate(t.Context(), ""); !found || agent.Spec.Containers[0].Image != "ours" {
		t.Errorf("found %t: %+v", found, agent.Spec)
	}
}
