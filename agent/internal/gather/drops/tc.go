//go:build linux

package drops

import (
	"errors"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/agent/internal/droptrace"
	"github.com/nodewhy/nodewhy/agent/internal/gather/tc"
	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/known"
)

// readTC finds the filter or the qdisc that dropped the packet.
func (s suspect) readTC(drop *facts.Drop) error {
	// Only a packet that has just been received by this link can be in its ingress hook.
	hook := tc.Egress
	if drop.Reason == "TC_INGRESS" || drop.Reason != "TC_EGRESS" && s.link.Index == s.arrival().Index && drop.Place == facts.DropInTC {
		hook = tc.Ingress
	}
	var filtersErr, qdiscErr error
	if drop.Place == facts.DropInTC {
		var filters []facts.TCFilter
		filters, filtersErr = tc.FiltersInUse(s.link, hook, droptrace.MaxDuration)
		drop.Filter = tc.Likeliest(filters)
	}
	if drop.Filter == nil && hook == tc.Egress && drop.Reason != "TC_EGRESS" {
		drop.Qdisc, qdiscErr = tc.DroppingQdisc(s.link)
	}
	// tcx attaches a program with no filter.
	isProgram := drop.Filter != nil && drop.Filter.Action == facts.TCProgram ||
		drop.Place == facts.DropInTC && !drop.HasCulprit() && filtersErr == nil
	if isProgram && s.mayEnforcePolicy(drop.Filter) {
		drop.Excuse = "a BPF program of the pod network dropped it, as it does for a NetworkPolicy"
	}
	return errors.Join(filtersErr, qdiscErr)
}

// mayEnforcePolicy reports whether a BPF program on the link may be that of a NetworkPolicy engine. filter may be nil.
func (s suspect) mayEnforcePolicy(filter *facts.TCFilter) bool {
	network := known.NetworkNamed(s.PodNetwork().Value.Name)
	isPodsLink := s.link.IsPodSide() && !s.isUplink(s.link)
	if filter != nil && !isPodsLink {
		// A program of another network than the node's was left behind.
		if maker := known.MakerOfFilter(filter.Target); maker != "" && network.Name != "" {
			return strings.EqualFold(maker, network.Name)
		}
	}
	return isPodsLink || network.EnforcesPolicy || network.Name == "" && filter == nil
}

// detouringFilter returns the filter that sent the packet to a link where it was then lost. An ifb link gives packets back.
func (s suspect) detouringFilter(fate facts.TraceFate) (*facts.TCFilter, error) {
	for i, hop := range s.journey {
		if hop.Step != droptrace.Received || s.isInPod(hop) {
			continue
		}
		filters, err := tc.FiltersInUse(s.linkOf(hop), tc.Ingress, droptrace.MaxDuration)
		if out := s.linkAt(s.route().LinkIndex); err == nil && out.Name != "" {
			var more []facts.TCFilter
			more, err = tc.FiltersInUse(out, tc.Egress, droptrace.MaxDuration)
			filters = append(filters, more...)
		}
		if err != nil {
			return nil, err
		}
		for _, filter := range filters {
			target, _ := s.Links.Value.Named(filter.Target)
			wentThere := slices.ContainsFunc(s.journey[i+1:], func(later droptrace.Hop) bool { return s.linkOf(later).Name == filter.Target })
			// Some kernels report no drop for a packet that is redirected to a dead link, so it is just not seen again.
			vanishedHere := fate == facts.TraceLost && filter.TargetIsDown && i == len(s.journey)-1
			if filter.Action == facts.TCRedirect && (vanishedHere || filter.Target != "" && target.Kind != "ifb" && wentThere) {
				return &filter, nil
			}
		}
	}
	return nil, nil
}
