package web

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/internal/agentapi"
)

func content(health error) Content {
	return Content{
		Metrics:  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "nodewhy_up 1") }),
		Health:   func() error { return health },
		Report:   func(period time.Duration) any { return "evidence of " + period.String() },
		Snapshot: func() *facts.Snapshot { return &facts.Snapshot{NodeName: "node1"} },
	}
}

func serve(t *testing.T, configFile string, health error) string {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	server, err := Listen(ctx, "127.0.0.1:0", configFile)
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- server.Serve(ctx, content(health), slog.New(slog.DiscardHandler)) }()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Errorf("Serve: %v", err)
		}
	})
	return server.Addr().String()
}

func expect(t *testing.T, client *http.Client, url string, status int, text string) {
	t.Helper()
	response, err := client.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	if response.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("%s: %d %q, want %d %q", url, response.StatusCode, body, status, text)
	}
}

func write(t *testing.T, dir, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRoutes(t *testing.T) {
	base := "http://" + serve(t, "", nil)
	expect(t, http.DefaultClient, base+"/metrics", 200, "nodewhy_up")
	expect(t, http.DefaultClient, base+"/healthz", 200, "ok")
	expect(t, http.DefaultClient, base+"/report", 200, "evidence")
	expect(t, http.DefaultClient, base+agentapi.ReportSince(90*time.Minute), 200, "evidence of 1h30m")
	expect(t, http.DefaultClient, base+"/report?since=yesterday", 400, "must be a duration")
	expect(t, http.DefaultClient, base+"/report/snapshot", 200, `"build": `)
	expect(t, http.DefaultClient, base+"/other", 404, "")
	expect(t, http.DefaultClient, "http://"+serve(t, "", errors.New("stuck"))+"/healthz", 503, "stuck")
}

func TestAReverseProxyGetsMetricsButNoReport(t *testing.T) {
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: serve(t, "", nil)}))
	defer proxy.Close()
	expect(t, proxy.Client(), proxy.URL+"/metrics", 200, "nodewhy_up")
	expect(t, proxy.Client(), proxy.URL+agentapi.ReportPath, 403, "loopback only")
	expect(t, proxy.Client(), proxy.URL+agentapi.SnapshotPath, 403, "loopback only")
}

func TestReportIsForLoopbackOnly(t *testing.T) {
	for peer, want := range map[string]int{
		"127.0.0.1:1": 200, "[::1]:1": 200, "[::ffff:127.0.0.1]:1": 200, "192.0.2.1:1": 403, "[2001:db8::1]:1": 403, "": 403,
	} {
		for _, path := range []string{agentapi.ReportPath, agentapi.SnapshotPath} {
			request := httptest.NewRequest(http.MethodGet, "http://127.0.0.1"+path, nil)
			request.RemoteAddr = peer
			response := httptest.NewRecorder()
			content(nil).localRoutes().ServeHTTP(response, request)
			if response.Code != want {
				t.Errorf("%s from %q: %d, want %d", path, peer, response.Code, want)
			}
		}
	}
}

func TestProbesAndStatusWorkBehindTLSAndAuthentication(t *testing.T) {
	// Only for its certificate, and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	write(t, dir, "tls.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	write(t, dir, "tls.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))
	address := serve(t, write(t, dir, "web.yml", fmt.Appendf(nil,
		"tls_server_config: {cert_file: tls.crt, key_file: tls.key}\nbasic_auth_users: {prometheus: %q}\n", hash)), nil)

	silent, err := net.Dial("tcp", address) // must hold up nobody
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()

	expect(t, lender.Client(), "https://prometheus:right@"+address+"/metrics", 200, "nodewhy_up")
	expect(t, lender.Client(), "https://prometheus:wrong@"+address+"/metrics", 401, "")
	expect(t, http.DefaultClient, "http://"+address+"/metrics", 400, "HTTPS")
	expect(t, http.DefaultClient, "http://"+address+"/healthz", 200, "ok")
	// This one may reuse the probe's connection, which must not lead to the metrics.
	if response, err := http.Get("http://" + address + "/metrics"); err != nil || response.Body.Close() != nil || response.StatusCode == http.StatusOK {
		t.Errorf("plain /metrics after a probe: %v, %v", response, err)
	}
	expect(t, http.DefaultClient, "http://"+address+agentapi.ReportPath, 200, "evidence")
}

func TestListenNamesTheMistake(t *testing.T) {
	bad := write(t, t.TempDir(), "web.yml", []byte("tls_server_confg: {}"))
	if _, err := Listen(t.Context(), "127.0.0.1:0", bad); err == nil || !strings.Contains(err.Error(), bad) {
		t.Errorf("a misspelt key: %v", err)
	}
	if _, err := Listen(t.Context(), serve(t, "", nil), ""); err == nil || !strings.Contains(err.Error(), "--web.listen-address") {
		t.Errorf("a port in use: %v", err)
	}
}
