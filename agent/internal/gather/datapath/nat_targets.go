//go:build linux

package datapath

import (
	"cmp"
	"context"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/nodewhy/nodewhy/agent/internal/firewall"
	"github.com/nodewhy/nodewhy/agent/internal/host"
	"github.com/nodewhy/nodewhy/checks/facts"
)

const (
	// Every NAT rule is listed, so the pause between two readings grows with their number.
	targetsPeriod        = 30 * time.Second
	targetsPeriodPerRule = 30 * time.Millisecond
	// faultSpeedup shortens that pause while something is wrong.
	faultSpeedup = 10
	maxExamples  = 8
)

// podAddresses knows which addresses of this node's pod ranges are in use.
type podAddresses struct {
	*facts.Snapshot
	// sandboxOf is by address.
	sandboxOf map[netip.Addr]string
	subnets   []netip.Prefix
	ranges    []facts.AddressRange
}

func newPodAddresses(s *facts.Snapshot) podAddresses {
	p := podAddresses{Snapshot: s, sandboxOf: map[netip.Addr]string{}}
	isComplete := s.Pods.IsPresent()
	for _, sandbox := range s.Pods.Value.Sandboxes {
		isComplete = isComplete && !sandbox.NetworkUnknown
		for _, address := range sandbox.Addresses() {
			p.sandboxOf[address] = sandbox.ID
		}
	}
	if isComplete && len(s.CNI.Value.Active) > 0 {
		p.subnets, p.ranges = s.PodNetwork().Value.Subnets, slices.Concat(s.CNI.Value.Active[0].RangeSets...)
	}
	return p
}

// isVacant reports whether only a pod on this node could have the address, and none has.
func (p podAddresses) isVacant(address netip.Addr) bool {
	if p.sandboxOf[address] != "" || !slices.ContainsFunc(p.subnets, func(subnet netip.Prefix) bool { return subnet.Contains(address) }) {
		return false
	}
	// Nodes may share a subnet, and each have a part of it.
	isOurs := len(p.ranges) == 0 || slices.ContainsFunc(p.ranges, func(r facts.AddressRange) bool {
		return !address.Less(r.First) && !r.Last.Less(address)
	})
	_, isHosts := p.Links.Value.Holding(address)
	return isOurs && !isHosts
}

type natTargetReader struct {
	root *host.Root
	// filter keeps its answer until the rules change.
	filter *firewall.Reader
	// vacantSince is when each dead endpoint was first seen.
	vacantSince map[netip.AddrPort]time.Time
	next        time.Time
	// clean is what the last listing rested on, if it found nothing, and cleanAt when that was.
	clean   natInputs
	cleanAt time.Time
}

// natInputs is everything that decides what a listing finds.
type natInputs struct {
	generation uint32
	sandboxes  []facts.Sandbox
	links      []facts.Link
	uplinks    []string
	networks   []facts.CNIConfig
}

func (r *natTargetReader) read(_ context.Context, snapshot *facts.Snapshot) (result facts.NATTargets, err error) {
	if err := cmp.Or(unreadable(snapshot.Links), unreadable(snapshot.Pods)); err != nil {
		return result, err
	}
	if snapshot.NATTargets.IsPresent() && time.Now().Before(r.next) {
		return snapshot.NATTargets.Value, nil
	}
	question, err := withBackends(r.root, snapshot, firewall.Question{})
	if err != nil {
		return result, err
	}
	generation, hasGeneration := firewall.Generation(question)
	inputs := natInputs{
		generation, snapshot.Pods.Value.Sandboxes, snapshot.Links.Value.All, snapshot.Routes.Value.DefaultLinks, snapshot.CNI.Value.Active,
	}
	if snapshot.NATTargets.IsPresent() && hasGeneration && time.Since(r.cleanAt) < maxCacheTime && reflect.DeepEqual(inputs, r.clean) {
		r.next = time.Now().Add(targetsPeriod)
		return snapshot.NATTargets.Value, nil
	}
	r.cleanAt = time.Time{}
	pods := newPodAddresses(snapshot)
	var rules []firewall.Translation
	var listed int
	for range listAttempts {
		result.Rules = 0
		rules, listed, err = firewall.ListTranslations(question, func(rule firewall.Translation) bool {
			if rule.To.IsValid() {
				result.Rules++
			}
			return !rule.To.IsValid() || rule.Port != 0 || pods.isVacant(rule.To.Addr())
		})
		if !firewall.IsInterrupted(err) {
			break
		}
	}
	if firewall.IsInterrupted(err) {
		// Where the rules never stand still, the next attempt would fare no better.
		r.next = time.Now().Add(maxCacheTime)
		return snapshot.NATTargets.Value, nil
	} else if err != nil {
		return result, err
	}
	var takenErr, missingErr, stoppedErr error
	result.TakenPorts, takenErr = r.takenPorts(pods, rules)
	result.MissingPorts, missingErr = r.missingHostPorts(snapshot)
	result.StoppedPort, stoppedErr = r.stoppedPort(pods, rules)
	if err := cmp.Or(takenErr, missingErr, stoppedErr); err != nil && !firewall.IsInterrupted(err) {
		return result, err
	}
	result.DeadEndpoints = r.deadEndpoints(pods, rules)
	for _, rule := range rules {
		if rule.LastPort != 0 && len(result.SourcePorts) < maxExamples {
			result.SourcePorts = append(result.SourcePorts, facts.SNATPortRange{First: rule.FirstPort, Last: rule.LastPort, Rule: ruleAt(rule.At)})
		}
	}
	pause := max(targetsPeriod, time.Duration(listed)*targetsPeriodPerRule)
	if len(result.TakenPorts)+len(result.DeadEndpoints)+len(result.MissingPorts) > 0 || result.StoppedPort != nil {
		pause /= faultSpeedup
	} else if cmp.Or(takenErr, missingErr, stoppedErr) == nil && !r.filter.RestsOnIPSets() {
		r.clean, r.cleanAt = inputs, time.Now()
	}
	r.next = time.Now().Add(pause)
	return result, nil
}

const listAttempts = 3

// deadEndpoints leaves out chains that nothing jumps to, which kube-proxy deletes only now and then.
func (r *natTargetReader) deadEndpoints(pods podAddresses, rules []firewall.Translation) (dead []facts.DeadEndpoint) {
	since := map[netip.AddrPort]time.Time{}
	for _, rule := range rules {
		isEndpoint := strings.HasPrefix(rule.At.Chain, "KUBE-SEP-") && rule.At.Base != ""
		if isEndpoint && pods.isVacant(rule.To.Addr()) && since[rule.To].IsZero() && len(dead) < maxExamples {
			since[rule.To] = cmp.Or(r.vacantSince[rule.To], pods.Time)
			dead = append(dead, facts.DeadEndpoint{Address: rule.To, Rule: ruleAt(rule.At), Lasted: pods.Time.Sub(since[rule.To])})
		}
	}
	r.vacantSince = since
	return dead
}

// takenPorts finds the ports that two rules claim, and takes a packet through the rules to see which of them wins.
func (r *natTargetReader) takenPorts(pods podAddresses, rules []firewall.Translation) (taken []facts.TakenPort, err error) {
	rules = slices.DeleteFunc(slices.Clone(rules), func(rule firewall.Translation) bool { return rule.Port == 0 || !rule.To.IsValid() })
	var wanted []firewall.Translation
	var packets []firewall.Packet
	for _, rule := range rules {
		if pods.sandboxOf[rule.To.Addr()] == "" || len(packets) >= maxExamples ||
			!slices.ContainsFunc(rules, func(other firewall.Translation) bool { return pods.isLeftover(other, rule) }) {
			continue
		}
		if packet, found := packetFor(pods.Snapshot, rule); found {
			wanted, packets = append(wanted, rule), append(packets, packet)
		}
	}
	if len(packets) == 0 {
		return nil, nil
	}
	_, fates, err := ask(firewall.NewReader(), r.root, pods.Snapshot, firewall.Question{NAT: true, Packets: packets})
	for i, rule := range wanted {
		at := fates[packets[i]].At
		for _, winner := range rules {
			winner.At.Base = at.Base
			if winner.At == at && pods.isLeftover(winner, rule) {
				taken = append(taken, facts.TakenPort{
					Protocol: protocolNames[rule.Protocol], Port: rule.Port, Pod: rule.To.Addr(), Rule: ruleAt(at), SentTo: winner.To,
				})
			}
		}
	}
	return taken, err
}

// isLeftover reports whether other may be what an earlier pod left of the same host port. Its address may have gone to
// another pod since, and that shows only in the portmap plugin's chains: no two pods on a node may have one host port.
func (p podAddresses) isLeftover(other, rule firewall.Translation) bool {
	samePort := other.Port == rule.Port && other.Protocol == rule.Protocol && other.To.Addr().BitLen() == rule.To.Addr().BitLen()
	if !samePort || p.sandboxOf[other.To.Addr()] == p.sandboxOf[rule.To.Addr()] {
		return false
	}
	return p.isVacant(other.To.Addr()) || isHostPortChain(other.At) && isHostPortChain(rule.At)
}

func isHostPortChain(at firewall.Place) bool {
	return strings.HasPrefix(at.Chain, "CNI-DN-") || strings.Contains(at.Chain, "-HP-") || strings.HasSuffix(at.Table, "hostport") ||
		strings.HasSuffix(at.Table, "hostports")
}

// packetFor is a connection from the node's own network to the port that a rule matches.
func packetFor(s *facts.Snapshot, rule firewall.Translation) (firewall.Packet, bool) {
	for _, name := range s.Routes.Value.DefaultLinks {
		uplink, _ := s.Links.Value.Named(name)
		for _, held := range uplink.Addresses {
			if held.Addr().BitLen() == rule.To.Addr().BitLen() && rule.Protocol != 0 {
				return firewall.Packet{
					Protocol: rule.Protocol, From: netip.AddrPortFrom(held.Addr().Next(), sourcePort),
					To: netip.AddrPortFrom(cmp.Or(rule.Destination, held.Addr()), rule.Port), In: linkNamed(s, name), Unrouted: true,
				}, true
			}
		}
	}
	return firewall.Packet{}, false
}
