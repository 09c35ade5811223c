// Package netfilter describes a firewall rule, and gives the commands that accept traffic ahead of it.
package netfilter

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
)

// Traffic is what a fix lets through. A zero field matches anything.
type Traffic struct {
	From, To netip.Prefix
	// InLinks and OutLinks are how the links' names begin.
	InLinks, OutLinks string
	// Protocol is "tcp" or "udp", with a Port, or the number of one that has no ports.
	Protocol string
	Port     uint16
}

// Describe names a rule, or a chain's policy.
func Describe(r facts.FirewallRule) string {
	where, byIptables := iptablesCommand(r)
	if !byIptables {
		where = "nft table " + r.Family + " " + r.Table
	}
	switch {
	case r.Number == 0:
		return fmt.Sprintf("the DROP policy of chain %s (%s)", r.Chain, where)
	case !byIptables:
		return fmt.Sprintf("the rule with handle %d in chain %s (%s)", r.Handle, r.Chain, where)
	}
	return fmt.Sprintf("rule %d of chain %s (%s)", r.Number, r.Chain, where)
}

// Accept returns commands that accept traffic just ahead of a rule, so that the rules before it
// still apply. Deleting the rule could open much more.
func Accept(r facts.FirewallRule, traffic ...Traffic) remedy.Steps {
	if r.Table == "firewalld" && traffic[0].From.IsValid() {
		return remedy.RunAll(traffic[0].forFirewalld())
	}
	var commands []string
	for _, t := range traffic {
		if isManagedByUFW(r) {
			commands = append(commands, t.forUFW(r))
		} else {
			commands = append(commands, t.insertAt(r))
		}
	}
	return remedy.RunAll(commands...)
}

// Delete returns the steps that remove a rule. harm says what else that may do.
func Delete(r facts.FirewallRule, harm string) remedy.Steps {
	if iptables, byIptables := iptablesCommand(r); byIptables {
		return remedy.Steps{
			remedy.Run(iptables+" -S %s %s", r.Chain, r.Number).Note("check that this is the rule, because numbers shift"),
			remedy.Run(iptables+" -D %s %s", r.Chain, r.Number).Destructive(harm),
		}
	}
	return remedy.Steps{remedy.Run("nft delete rule %s %s %s handle %s", r.Family, r.Table, r.Chain, r.Handle).Destructive(harm)}
}

func (t Traffic) insertAt(r facts.FirewallRule) string {
	chain := finding.Quote(r.Chain)
	if iptables, byIptables := iptablesCommand(r); byIptables {
		if r.Number > 1 {
			chain += fmt.Sprint(" ", r.Number)
		}
		return fmt.Sprintf("%s -I %s %s -j ACCEPT", iptables, chain, t.forIptables())
	}
	if r.Number > 1 {
		chain += fmt.Sprint(" position ", r.Handle)
	}
	return fmt.Sprintf("nft insert rule %s %s %s %s accept", finding.Quote(r.Family), finding.Quote(r.Table), chain, t.forNFT())
}

// iptablesCommand reports false for a table that iptables did not make.
func iptablesCommand(r facts.FirewallRule) (string, bool) {
	isIptables := r.Family != "inet" && r.Base == strings.ToUpper(r.Base) &&
		slices.Contains([]string{"filter", "mangle", "nat", "raw", "security"}, r.Table)
	if !isIptables {
		return "", false
	}
	command := r.Family + "tables"
	if r.Legacy {
		command += "-legacy"
	}
	if r.Table != "filter" {
		command += " -t " + r.Table
	}
	return command, true
}

func (t Traffic) forIptables() string {
	var words []string
	if t.From.IsValid() {
		words = append(words, "-s", t.From.String())
	}
	if t.To.IsValid() {
		words = append(words, "-d", t.To.String())
	}
	if t.InLinks != "" {
		words = append(words, "-i", finding.Quote(t.InLinks+"+"))
	}
	if t.OutLinks != "" {
		words = append(words, "-o", finding.Quote(t.OutLinks+"+"))
	}
	if t.Protocol != "" {
		words = append(words, "-p", t.Protocol)
	}
	if t.Port != 0 {
		words = append(words, "--dport", fmt.Sprint(t.Port))
	}
	return strings.Join(words, " ")
}

func (t Traffic) forNFT() string {
	family := "ip"
	if t.From.Addr().Is6() || t.To.Addr().Is6() {
		family = "ip6"
	}
	var words []string
	if t.From.IsValid() {
		words = append(words, family, "saddr", t.From.String())
	}
	if t.To.IsValid() {
		words = append(words, family, "daddr", t.To.String())
	}
	if t.InLinks != "" {
		words = append(words, "iifname", finding.Quote(`"`+t.InLinks+`*"`))
	}
	if t.OutLinks != "" {
		words = append(words, "oifname", finding.Quote(`"`+t.OutLinks+`*"`))
	}
	if t.Port != 0 {
		words = append(words, t.Protocol, "dport", fmt.Sprint(t.Port))
	} else if t.Protocol != "" {
		words = append(words, "meta l4proto", t.Protocol)
	}
	return strings.Join(words, " ")
}

func (t Traffic) forFirewalld() string {
	change := "--zone=trusted --add-source=" + t.From.String()
	if t.Protocol != "" {
		family := "ipv4"
		if t.From.Addr().Is6() {
			family = "ipv6"
		}
		what := fmt.Sprintf("port port=%d protocol=%s", t.Port, t.Protocol)
		if t.Port == 0 {
			what = "protocol value=" + t.Protocol
		}
		change = fmt.Sprintf("--add-rich-rule='rule family=%s source address=%s %s accept'", family, t.From, what)
	}
	return "firewall-cmd --permanent " + change + " && firewall-cmd --reload"
}

// isManagedByUFW reports whether a rule added with ufw would be matched before this one. ufw sets the policies, and rewrites its
// chains at each reload and boot.
func isManagedByUFW(r facts.FirewallRule) bool {
	_, byIptables := iptablesCommand(r)
	isAhead := strings.HasPrefix(r.Chain, "ufw") && !strings.Contains(r.Chain, "-before-")
	isPolicy := r.Number == 0 && r.UFW
	return byIptables && r.Table == "filter" && (isAhead || isPolicy)
}

func (t Traffic) forUFW(r facts.FirewallRule) string {
	words := []string{"ufw"}
	if r.Base == "FORWARD" {
		words = append(words, "route")
	}
	if strings.Contains(r.Chain, "-user-") {
		words = append(words, "prepend")
	}
	words = append(words, "allow")
	switch {
	case t.InLinks != "":
		words = append(words, "in on", finding.Quote(t.InLinks+"+"))
	case t.OutLinks != "":
		words = append(words, "out on", finding.Quote(t.OutLinks+"+"))
	case r.Base == "OUTPUT":
		words = append(words, "out")
	}
	if t.From.IsValid() {
		words = append(words, "from", t.From.String())
	}
	if t.To.IsValid() {
		words = append(words, "to", t.To.String())
	} else if t.Protocol != "" {
		words = append(words, "to any")
	}
	if t.Port != 0 { // ufw has no name for IPIP
		words = append(words, "port", fmt.Sprint(t.Port), "proto", t.Protocol)
	}
	return strings.Join(words, " ")
}
