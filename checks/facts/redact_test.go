package facts

import (
	"strings"
	"testing"
)

func TestRedactRemovesCredentials(t *testing.T) {
	const secret = "s3cr3tV4lue"
	for _, text := range []string{
		"proxyconnect http://user:%@proxy:3128 failed",
		"http://user:p@%@proxy:3128",
		"Authorization: Bearer %",
		"--token=% --v=2",
		"--agent-token % --v=2",
		`{"password": "%"}`,
		`err="bad config {\"etcd_key\":\"/x\",\"k8s_auth_token\":\"%\"}"`,
		"client-key-data: %",
		"DB_PASS=%", "passwd = '%'", "PWD=%", "secret_id=%", `"Credentials" : "%"`, "signature: %", "authorization=%", "tokenKey=%",
		"AWS_SECRET_ACCESS_KEY=%",
		"GET /v2/?X-Amz-Signature=%&a=b",
		"eyJhbGciOiJSUzI1NiJ9.%.sig",
		"-----BEGIN EC PRIVATE KEY-----\n%",
	} {
		if got := Redact(strings.ReplaceAll(text, "%", secret)); strings.Contains(got, secret) || !strings.Contains(got, "[redacted]") {
			t.Errorf("Redact left %q", got)
		}
	}
}

func TestRedactLeavesDiagnosesAlone(t *testing.T) {
	for _, text := range []string{
		"failed to fetch anonymous token: unexpected status: 403 Forbidden",
		`secret "db" not found`,
		"open /var/run/secrets/kubernetes.io/serviceaccount/token: no such file or directory",
		`Get "https://10.96.0.1:443/api": pull registry.example/pause@sha256:abc`,
		"connection is unauthorized: Unauthorized",
	} {
		if got := Redact(text); got != text {
			t.Errorf("Redact(%q) = %q", text, got)
		}
	}
}
