package metrics

import "github.com/nodewhy/nodewhy/checks/facts"

// probeMetrics have no label for the peer, so their series don't grow with the cluster.
func probeMetrics() []metric {
	byKind := func(value func(facts.ProbeTotal) float64) func(view, emitFunc) {
		return func(v view, emit emitFunc) {
			for _, total := range v.Snapshot.Probes.Value.Totals {
				emit(value(total), string(total.Kind))
			}
		}
	}
	return []metric{
		{
			"nodewhy_probes_sent_total", counter, []string{"kind"},
			"Probes sent to targets that are known to answer, not counting retries. Kinds that begin with `witness_` are sent from the witness pod. " +
				"Peers that are down are left out.",
			byKind(func(total facts.ProbeTotal) float64 { return float64(total.Sent) }),
		},
		{
			"nodewhy_probes_lost_total", counter, []string{"kind"},
			"Probes that had to be repeated, or were never answered.",
			byKind(func(total facts.ProbeTotal) float64 { return float64(total.Lost) }),
		},
		{
			"nodewhy_probe_round_trip_seconds_total", counter, []string{"kind"},
			"The total round-trip time of the probes that were not lost. Divide by sent minus lost for the mean.",
			byKind(func(total facts.ProbeTotal) float64 { return total.RoundTrips.Seconds() }),
		},
		{
			"nodewhy_packet_loss_ratio", gauge, []string{"path"},
			"The share of round trips that the witness loses with its best peer, so one bad peer does not raise it. " +
				"`path` is `pod_network`, or `underlay`, which is measured only while pods' loss is high.",
			func(v view, emit emitFunc) {
				if pods, underlay, measured := v.Snapshot.Probes.Value.Witness.CommonLoss(); measured {
					emit(pods, "pod_network")
					emit(underlay, "underlay")
				}
			},
		},
	}
}
