package conditions

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/apiclient"
	"github.com/nodewhy/nodewhy/checks/finding"
)

const (
	fleetSize     = 300
	projectedSize = 5000
)

// fleet is many Writers, each with a Node and a connection of its own.
type fleet struct {
	*testing.B
	monitors []*scripted
	clients  []*apiclient.Client
	// stats are the /proc/PID/stat files of the API server and etcd.
	stats                     []string
	requests, patches, events atomic.Int64
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// BenchmarkFleet measures what agents cost a real control plane. `make bench` starts it in the lab.
func BenchmarkFleet(b *testing.B) {
	f := &fleet{B: b, stats: filepath.SplitList(os.Getenv("NODEWHY_LAB_STATS"))}
	if len(f.stats) == 0 {
		b.Skip("needs the lab: run `make bench`")
	}
	for i := range fleetSize {
		f.join(fmt.Sprintf("bench-%d", i))
	}
	f.createWhatIsRead()
	time.Sleep(5 * time.Second)
	before := f.cpu()
	time.Sleep(time.Minute)
	idle := (f.cpu() - before).Seconds() / time.Minute.Seconds()

	f.phase("all start at once", healthy, 0, idle)
	f.phase("at rest, one heartbeat each", healthy, 0, idle)
	f.phase("all fail at once", faulty, fleetSize, idle)
	f.phase("all recover at once", healthy, fleetSize, idle)
	f.measureReads(idle)
	f.measure("each reads its Node over a new connection", idle, func() {
		for _, m := range f.monitors {
			if _, err := f.connect(true).GetNode(b.Context(), m.name); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// connect returns a client with a connection of its own, which it closes after each request if once is set.
func (f *fleet) connect(once bool) *apiclient.Client {
	client, err := apiclient.Load(os.Getenv("KUBECONFIG"), "")
	if err != nil {
		f.Fatal(err)
	}
	next := client.Transport
	client.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		r.Close = once
		response, err := next.RoundTrip(r)
		f.requests.Add(1)
		switch {
		case err != nil || response.StatusCode/100 != 2:
		case r.Method == http.MethodPatch:
			f.patches.Add(1)
		case strings.HasSuffix(r.URL.Path, "/events"):
			f.events.Add(1)
		}
		return response, err
	})
	return client
}

func (f *fleet) join(name string) {
	client := f.connect(false)
	if err := createNode(f.Context(), client, name); err != nil {
		f.Fatal(err)
	}
	from := newScripted(name)
	f.monitors, f.clients = append(f.monitors, from), append(f.clients, client)
	go NewWriter(client, from, slog.New(slog.DiscardHandler)).Run(f.Context())
}

// createNode makes a Node of a usual size: a patch costs what the whole object does.
func createNode(ctx context.Context, client *apiclient.Client, name string) error {
	var images []string
	for i := range 50 {
		images = append(images, fmt.Sprintf(`{"names":["registry.example/shop/app-%d@sha256:%064d","registry.example/shop/app-%[1]d:v1"],"sizeBytes":1000000}`, i, i))
	}
	body := fmt.Sprintf(`{"metadata":{"name":%q},"status":{"images":[%s]}}`, name, strings.Join(images, ","))
	_, err := apiclient.Do[json.RawMessage](ctx, client, apiclient.Request{Method: http.MethodPost, Path: "/api/v1/nodes", Body: []byte(body)})
	return err
}

// phase gives every Writer a condition, and waits for a patch from each and for the Events.
func (f *fleet) phase(name string, condition finding.Condition, wantEvents int64, idleCores float64) {
	f.measure(name, idleCores, func() {
		for _, m := range f.monitors {
			m.says(condition)
		}
		for began := time.Now(); f.patches.Load() < fleetSize || f.events.Load() < wantEvents; time.Sleep(50 * time.Millisecond) {
			if time.Since(began) > 2*heartbeat {
				f.Fatalf("%s: only %d patches and %d Events", name, f.patches.Load(), f.events.Load())
			}
		}
	})
}

// measure prints the requests that work makes, and their CPU time above the idle control plane's.
func (f *fleet) measure(name string, idleCores float64, work func()) {
	f.requests.Store(0)
	f.patches.Store(0)
	f.events.Store(0)
	began, before := time.Now(), f.cpu()
	work()
	took := time.Since(began).Seconds()
	cpu := (f.cpu() - before).Seconds() - idleCores*took
	const scale = float64(projectedSize) / fleetSize
	fmt.Printf("| %s | %d requests in %.1f s, %.1f CPU-s | %.0f requests, %.0f CPU-s |\n",
		name, f.requests.Load(), took, cpu, float64(f.requests.Load())*scale, cpu*scale)
	time.Sleep(15 * time.Second)
}

func (f *fleet) cpu() (total time.Duration) {
	const tick, utimeField = 10 * time.Millisecond, 13
	for _, path := range f.stats {
		stat, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, field := range strings.Fields(string(stat))[utimeField : utimeField+2] {
			ticks, err := strconv.Atoi(field)
			if err != nil {
				f.Fatal(err)
			}
			total += time.Duration(ticks) * tick
		}
	}
	return total
}
