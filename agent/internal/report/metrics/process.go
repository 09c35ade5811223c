package metrics

import (
	"cmp"
	"runtime"
	"sync"

	"github.com/prometheus/procfs"
)

// process reads each of the agent's own files in /proc at most once.
type process struct {
	stat    func() (procfs.ProcStat, error)
	limits  func() (procfs.ProcLimits, error)
	netstat func() (procfs.ProcNetstat, error)
	files   func() (int, error)
}

func newProcess() process {
	self, _ := procfs.Self() // without /proc, each reading fails
	return process{sync.OnceValues(self.Stat), sync.OnceValues(self.Limits), sync.OnceValues(self.Netstat), self.FileDescriptorsLen}
}

// processMetrics have the names and meanings that Prometheus's client libraries give them.
func processMetrics() []metric {
	ofProcess := func(name string, k kind, help string, read func(process) (float64, error)) metric {
		return metric{"nodewhy_process_" + name, k, nil, help, func(v view, emit emitFunc) {
			if value, err := read(v.process); err == nil {
				emit(value)
			}
		}}
	}
	return []metric{
		{"nodewhy_goroutines", gauge, nil, "Goroutines in the agent.", func(_ view, emit emitFunc) { emit(float64(runtime.NumGoroutine())) }},
		ofProcess("cpu_seconds_total", counter, "CPU time, user and system.", func(p process) (float64, error) {
			stat, err := p.stat()
			return stat.CPUTime(), err
		}),
		ofProcess("resident_memory_bytes", gauge, "Resident memory.", func(p process) (float64, error) {
			stat, err := p.stat()
			return float64(stat.ResidentMemory()), err
		}),
		ofProcess("virtual_memory_bytes", gauge, "Virtual memory.", func(p process) (float64, error) {
			stat, err := p.stat()
			return float64(stat.VirtualMemory()), err
		}),
		ofProcess("start_time_seconds", gauge, "When the agent started, as Unix time.", func(p process) (float64, error) {
			stat, err := p.stat()
			if err != nil {
				return 0, err
			}
			return stat.StartTime()
		}),
		ofProcess("open_fds", gauge, "Open file descriptors.", func(p process) (float64, error) {
			count, err := p.files()
			return float64(count), err
		}),
		ofProcess("max_fds", gauge, "The limit on open file descriptors.", func(p process) (float64, error) {
			limits, err := p.limits()
			return float64(limits.OpenFiles), err
		}),
		ofProcess("virtual_memory_max_bytes", gauge, "The limit on virtual memory.", func(p process) (float64, error) {
			limits, err := p.limits()
			return float64(limits.AddressSpace), err
		}),
		ofProcess("network_receive_bytes_total", counter, "Bytes received in the agent's network namespace.", func(p process) (float64, error) {
			netstat, err := p.netstat()
			return *cmp.Or(netstat.InOctets, new(0.0)), err
		}),
		ofProcess("network_transmit_bytes_total", counter, "Bytes sent in the agent's network namespace.", func(p process) (float64, error) {
			netstat, err := p.netstat()
			return *cmp.Or(netstat.OutOctets, new(0.0)), err
		}),
	}
}
