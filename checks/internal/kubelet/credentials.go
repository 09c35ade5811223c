package kubelet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nodewhy/nodewhy/checks/facts"
	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/internal/daemon"
	"github.com/nodewhy/nodewhy/checks/internal/remedy"
	"github.com/nodewhy/nodewhy/checks/internal/rule"
)

func init() { topics.Add(100, credentialsTopic) }

// credentialsTopic covers whether the API server knows who kubelet is.
func credentialsTopic() rule.Topic {
	return rule.Topic{
		Reasons: []finding.Reason{
			{
				Code: finding.KubeletAnonymous, Severity: finding.Critical, Breaks: finding.PodsStart, Basis: finding.Certain,
				AwaitsStart: true,
				Causes:      []finding.Code{finding.KubeletCertExpired, finding.ClockSkew},
			},
			{
				Code: finding.KubeletUnauthorized, Severity: finding.Critical, Breaks: finding.PodsStart, Basis: finding.Certain,
				AwaitsStart: true,
				Causes:      []finding.Code{finding.KubeletCertExpired, finding.ClockSkew},
			},
		},
		Checks: []rule.Check{
			check("kubelet-credentials", credentials, finding.KubeletAnonymous, finding.KubeletUnauthorized),
		},
	}
}

// accepted reports whether the API server has accepted kubelet's credential.
func accepted(api facts.API) bool {
	return !api.WithoutCredential && slices.Contains([]facts.APIOutcome{facts.APIAnswered, facts.APINodeNotFound}, api.Outcome)
}

// credentialFault is critical unless the running kubelet still works with an earlier kubeconfig.
func credentialFault(s *facts.Snapshot, k daemon.Kubelet, f finding.Finding) rule.Result {
	if k.RunsWithOldKubeconfig(s) {
		f = warnUntilRestart(f)
	}
	return rule.Fail(f)
}

func credentials(s *facts.Snapshot, k daemon.Kubelet) rule.Result {
	kubeconfig, api := k.Kubeconfig, s.API.Value
	kubeconfig.Path, api.Server = cmp.Or(kubeconfig.Path, "kubelet's kubeconfig"), cmp.Or(api.Server, "The API server")
	restore := remedy.Steps{remedy.Advise("Put a valid credential in %s, or join the node again.", kubeconfig.Path),
		remedy.Restart(remedy.Kubelet)}
	switch {
	case kubeconfig.Missing && k.Bootstrapping && k.PID != 0 && !k.Looping:
		return credentialFault(s, k, finding.Finding{
			Reason: finding.KubeletAnonymous, Since: k.Started,
			Steps: remedy.Steps{
				remedy.Run("kubectl get csr").Note("approve this node's request; if there is none, its bootstrap token has expired"),
			},
			Message: fmt.Sprintf("kubelet has no credential yet: %s does not exist, and it is asking for a certificate with its "+
				"bootstrap kubeconfig.", kubeconfig.Path),
		})
	case kubeconfig.OK() && kubeconfig.Credential == facts.CredentialNone && !accepted(api):
		return credentialFault(s, k, finding.Finding{
			Reason: finding.KubeletAnonymous, Since: kubeconfig.Modified, Steps: restore, Evidence: answer(api),
			Unrelated: []finding.Code{finding.APIServerUnreachable},
			Message: fmt.Sprintf("kubelet's kubeconfig %s has no certificate and no token for its user, "+
				"so the API server treats kubelet as system:anonymous.", kubeconfig.Path),
		})
	case !s.API.IsPresent():
		return rule.Without(s.API, "the API server's answer")
	case api.WithoutCredential:
		return rule.Skip("kubelet's credential comes from a program, which nodewhy does not run; a refusal shows in the logs")
	case accepted(api) && kubeconfig.Changed && k.LogsAPIErrors(s):
		return rule.Skip("%s is accepted, but the running kubelet has an earlier one", kubeconfig.Path)
	case accepted(api):
		return rule.Pass("the API server accepts kubelet's %s", kubeconfig.Credential)
	}

	f := finding.Finding{Reason: finding.KubeletUnauthorized, Steps: restore, Evidence: answer(api)}
	credential := fmt.Sprintf("the %s in %s", cmp.Or(kubeconfig.Credential, "credential"), kubeconfig.Path)
	if kubeconfig.Certificate != nil {
		credential = fmt.Sprintf("the certificate of %q in %s",
			kubeconfig.Certificate.CommonName, cmp.Or(kubeconfig.Certificate.Path, kubeconfig.Path))
	}
	switch {
	case api.Outcome == facts.APIAnonymous:
		f.Reason, f.Unrelated = finding.KubeletAnonymous, []finding.Code{finding.APIServerUnreachable}
		f.Message = fmt.Sprintf("%s treats kubelet as system:anonymous although it sends %s. "+
			"A proxy or load balancer may terminate TLS, or the server may not accept this kind of credential.", api.Server, credential)
	case api.Outcome == facts.APIUnauthorized:
		f.Message = fmt.Sprintf("%s rejects kubelet's credential, %s, as Unauthorized.", api.Server, credential)
	case api.Outcome == facts.APIForbidden && kubeconfig.Certificate != nil:
		f.Message = fmt.Sprintf("%s knows %s, but does not let it read its own Node. "+
			"A kubelet must be system:node:NAME in the group system:nodes.", api.Server, credential)
	case api.Outcome == facts.APIForbidden:
		return rule.Skip("kubelet's token may not read Node %s, which may not be its own", s.NodeName)
	case api.UnknownIssuer != "":
		return rule.Skip("kubelet does not trust %s, and so sends it no credential", api.Server)
	default:
		return rule.Unknown("%s did not say whether it accepts kubelet: %s", api.Server, api.Outcome)
	}
	return credentialFault(s, k, f)
}

func answer(api facts.API) []string {
	if api.Detail == "" {
		return nil
	}
	return []string{"asked as kubelet, for its Node: " + api.Detail}
}
