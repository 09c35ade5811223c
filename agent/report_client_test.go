package agent

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestFetchReportFromSomethingElse(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "up 1") }))
	address := other.Listener.Addr().String()
	if _, err := FetchReport(t.Context(), address, 0); err == nil || !strings.Contains(err.Error(), "is not nodewhy") {
		t.Errorf("another program: %v", err)
	}
	other.Close()
	if _, err := FetchReport(t.Context(), address, 0); err == nil || !strings.Contains(err.Error(), "no agent answers") {
		t.Errorf("nothing: %v", err)
	}
}
