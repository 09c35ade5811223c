rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: one node pages once, and resolves
    interval: 1m
    input_series:
      - series: nodewhy_finding{node="a",reason="CNIPluginMissing",area="cni",severity="critical"}
        values: 1x5 stale
      - series: nodewhy_reason_info{node="a",reason="CNIPluginMissing",summary="A plugin that the CNI config names is not there."}
        values: 1x5 stale
    alert_rule_test:
      - {eval_time: 0m, alertname: NodewhyNodeFault, exp_alerts: []}
      - eval_time: 2m
        alertname: NodewhyNodeFault
        exp_alerts:
          - exp_labels: {severity: critical, node: a, reason: CNIPluginMissing, area: cni}
            exp_annotations:
              summary: "Pods can't start or talk on a: CNIPluginMissing"
              description: "A plugin that the CNI config names is not there. For the fix, run `kubectl nodewhy node a`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/CNIPluginMissing.md
      - {eval_time: 2m, alertname: NodewhyFleetFault, exp_alerts: []}
      - {eval_time: 9m, alertname: NodewhyNodeFault, exp_alerts: []}

  - name: nodes that fail within a minute of each other are one page, and another cause is its own
    interval: 1m
    input_series:
      - series: nodewhy_finding{node="a",reason="RuntimeDown",area="runtime",severity="critical"}
        values: 1x20
      - series: nodewhy_finding{node="b",reason="RuntimeDown",area="runtime",severity="critical"}
        values: _ 1x20
      - series: nodewhy_finding{node="b",reason="CNIConfigInvalid",area="cni",severity="critical"}
        values: _ 1x20
    alert_rule_test:
      - {eval_time: 1m, alertname: NodewhyNodeFault, exp_alerts: []}
      - eval_time: 3m
        alertname: NodewhyFleetFault
        exp_alerts:
          - exp_labels: {severity: critical, reason: RuntimeDown, area: runtime}
            exp_annotations:
              summary: "Pods can't start or talk on 2 nodes: RuntimeDown"
              description: "Look for what they share, such as a rollout or a node image, before replacing any. Run `kubectl nodewhy fleet`, then `kubectl nodewhy node NAME` for the fix. If its agent does not answer, log in to the node, and run this as root: `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check'`. Nodes: a b"
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/RuntimeDown.md
      - eval_time: 3m
        alertname: NodewhyNodeFault
        exp_alerts:
          - exp_labels: {severity: critical, node: b, reason: CNIConfigInvalid, area: cni}
            exp_annotations:
              summary: "Pods can't start or talk on b: CNIConfigInvalid"
              description: "For the fix, run `kubectl nodewhy node b`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/CNIConfigInvalid.md
      - {eval_time: 20m, alertname: NodewhyFleetWarning, exp_alerts: []}
      - {eval_time: 20m, alertname: NodewhyNodeWarning, exp_alerts: []}

  - name: a fleet alert names ten nodes
    interval: 1m
    input_series:
      - series: nodewhy_finding{node="a",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="b",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="c",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="d",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="e",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="f",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="g",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="h",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="i",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="j",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="k",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
      - series: nodewhy_finding{node="l",reason="KubeletDown",area="kubelet",severity="critical"}
        values: 1x5
    alert_rule_test:
      - eval_time: 2m
        alertname: NodewhyFleetFault
        exp_alerts:
          - exp_labels: {severity: critical, reason: KubeletDown, area: kubelet}
            exp_annotations:
              summary: "Pods can't start or talk on 12 nodes: KubeletDown"
              description: "Look for what they share, such as a rollout or a node image, before replacing any. Run `kubectl nodewhy fleet`, then `kubectl nodewhy node NAME` for the fix. If its agent does not answer, log in to the node, and run this as root: `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check'`. Nodes: a b c d e f g h i j and more"
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/KubeletDown.md

  - name: a node scraped twice, or one node in each of two clusters, is no fleet
    interval: 1m
    input_series:
      - series: nodewhy_finding{node="a",reason="DiskFull",area="runtime",severity="critical",cluster="x",instance="1"}
        values: 1x5
      - series: nodewhy_finding{node="a",reason="DiskFull",area="runtime",severity="critical",cluster="x",instance="2"}
        values: 1x5
      - series: nodewhy_finding{node="b",reason="DiskFull",area="runtime",severity="critical",cluster="z"}
        values: 1x5
    alert_rule_test:
      - {eval_time: 2m, alertname: NodewhyFleetFault, exp_alerts: []}
      - eval_time: 2m
        alertname: NodewhyNodeFault
        exp_alerts:
          - exp_labels: {severity: critical, node: a, reason: DiskFull, area: runtime, cluster: x}
            exp_annotations:
              summary: "Pods can't start or talk on a: DiskFull"
              description: "For the fix, run `kubectl nodewhy node a`. If its agent does not answer, log in to a, and run this as root: `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check'`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/DiskFull.md
          - exp_labels: {severity: critical, node: b, reason: DiskFull, area: runtime, cluster: z}
            exp_annotations:
              summary: "Pods can't start or talk on b: DiskFull"
              description: "For the fix, run `kubectl nodewhy node b`. If its agent does not answer, log in to b, and run this as root: `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check'`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/DiskFull.md

  - name: warnings are tickets
    interval: 1m
    input_series:
      - series: nodewhy_finding{node="a",reason="IPAMLeak",area="cni",severity="warning"}
        values: 1x20
      - series: nodewhy_finding{node="a",reason="MTUMismatch",area="network",severity="warning"}
        values: 1x20
      - series: nodewhy_finding{node="b",reason="MTUMismatch",area="network",severity="warning"}
        values: 1x20
    alert_rule_test:
      - {eval_time: 10m, alertname: NodewhyNodeWarning, exp_alerts: []}
      - {eval_time: 16m, alertname: NodewhyNodeFault, exp_alerts: []}
      - {eval_time: 16m, alertname: NodewhyFleetFault, exp_alerts: []}
      - eval_time: 16m
        alertname: NodewhyNodeWarning
        exp_alerts:
          - exp_labels: {severity: warning, node: a, reason: IPAMLeak, area: cni}
            exp_annotations:
              summary: "a is at risk: IPAMLeak"
              description: "For the fix, run `kubectl nodewhy node a`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/IPAMLeak.md
      - eval_time: 16m
        alertname: NodewhyFleetWarning
        exp_alerts:
          - exp_labels: {severity: warning, reason: MTUMismatch, area: network}
            exp_annotations:
              summary: "2 nodes are at risk: MTUMismatch"
              description: "For the fix, run `kubectl nodewhy node NAME`. Nodes: a b"
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/MTUMismatch.md

  - name: only steady growth past one half is IPAM running out
    interval: 1m
    input_series:
      - series: nodewhy_ipam_used_addresses{node="leaking"}
        values: 120+1x60
      - series: nodewhy_ipam_capacity_addresses{node="leaking"}
        values: 253x60
      - series: nodewhy_ipam_used_addresses{node="steady"}
        values: 200x60
      - series: nodewhy_ipam_capacity_addresses{node="steady"}
        values: 253x60
      - series: nodewhy_ipam_used_addresses{node="filling"}
        values: 0+2x60
      - series: nodewhy_ipam_capacity_addresses{node="filling"}
        values: 253x60
      - series: nodewhy_ipam_used_addresses{node="reported"}
        values: 170+1x60
      - series: nodewhy_ipam_capacity_addresses{node="reported"}
        values: 253x60
      - series: nodewhy_finding{node="reported",reason="IPAMNearlyFull",area="cni",severity="warning"}
        values: 1x60
    alert_rule_test:
      - {eval_time: 15m, alertname: NodewhyIPAMWillRunOut, exp_alerts: []}
      - eval_time: 60m
        alertname: NodewhyIPAMWillRunOut
        exp_alerts:
          - exp_labels: {severity: warning, node: leaking}
            exp_annotations:
              summary: "leaking will run out of pod addresses within 4 hours"
              description: "Run `kubectl nodewhy node leaking` to see whether pods hold the addresses or they have leaked."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyipamwillrunout

  - name: an agent that is down or was never there is missing, and one that restarts is not
    interval: 1m
    input_series:
      - series: up{job="nodewhy",node="down"}
        values: 0x20
      - series: up{job="nodewhy",node="restarts"}
        values: 1x5 0x3 1x12
      - series: kube_node_info{node="restarts"}
        values: 1x20
      - series: kube_node_info{node="bare"}
        values: 1x20
      - series: kube_node_info{node="win",os_image="Windows Server 2022"}
        values: 1x20
      - series: kube_node_info{node="fargate-ip-192-168-1-2.ec2.internal"}
        values: 1x20
      - series: kube_node_info{node="virtual"}
        values: 1x20
      - series: kube_node_spec_taint{node="virtual",key="virtual-kubelet.io/provider",value="azure"}
        values: 1x20
    alert_rule_test:
      - {eval_time: 8m, alertname: NodewhyAgentMissing, exp_alerts: []}
      - eval_time: 12m
        alertname: NodewhyAgentMissing
        exp_alerts:
          - exp_labels: {severity: warning, node: down}
            exp_annotations:
              summary: "No nodewhy agent answers on down, so its faults go unseen"
              description: "Run `kubectl nodewhy fleet` to see why the agent on down does not run. If it runs, check the firewall between it and Prometheus."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyagentmissing
          - exp_labels: {severity: warning, node: bare}
            exp_annotations:
              summary: "No nodewhy agent answers on bare, so its faults go unseen"
              description: "Run `kubectl nodewhy fleet` to see why the agent on bare does not run. If it runs, check the firewall between it and Prometheus."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyagentmissing
      - {eval_time: 12m, alertname: NodewhyNotScraped, exp_alerts: []}

  - name: an agent that is scraped once between crashes keeps restarting, and one that is upgraded three times does not
    interval: 1m
    input_series:
      - {series: 'nodewhy_process_start_time_seconds{node="loops"}', values: 0 stale _x6 480 stale _x6 960 stale _x6 1440 stale _x6 1920 stale _x6 2400 stale _x6 2880 stale _x6 3360 stale _x6}
      - {series: 'nodewhy_process_start_time_seconds{node="upgraded"}', values: 0x9 600 600 720 720 840x50}
      # The start time is derived from the boot time, which can read a second off.
      - {series: 'nodewhy_process_start_time_seconds{node="steady"}', values: 0x9 1x9 0x9 1x9 0x9 1x9 0x9}
    promql_expr_test:
      - expr: group by (node) (count_over_time(ALERTS{alertname="NodewhyAgentRestarting",alertstate="firing"}[1h]))
        eval_time: 60m
        exp_samples: [{labels: '{node="loops"}', value: 1}]
    alert_rule_test:
      - {eval_time: 30m, alertname: NodewhyAgentRestarting, exp_alerts: []}
      - eval_time: 40m
        alertname: NodewhyAgentRestarting
        exp_alerts:
          - exp_labels: {severity: warning, node: loops}
            exp_annotations:
              summary: "The nodewhy agent on loops keeps restarting, so its faults may go unseen"
              description: "Run `kubectl nodewhy node loops`. Then read the agent's last log, with `kubectl logs --previous`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyagentrestarting

  - name: no target at all is one alert
    interval: 1m
    input_series:
      - series: kube_node_info{node="a"}
        values: 1x20
    alert_rule_test:
      - {eval_time: 12m, alertname: NodewhyAgentMissing, exp_alerts: []}
      - eval_time: 12m
        alertname: NodewhyNotScraped
        exp_alerts:
          - exp_labels: {severity: warning, job: nodewhy}
            exp_annotations:
              summary: "Prometheus has no nodewhy target on any node, so no other nodewhy alert can fire"
              description: "Check that it selects the PodMonitor, or has the scrape config."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhynotscraped

  - name: a stale agent
    interval: 1m
    input_series:
      - series: nodewhy_report_age_seconds{node="a"}
        values: 0+60x20
      - series: nodewhy_report_age_seconds{node="b"}
        values: 9x20
    alert_rule_test:
      - {eval_time: 5m, alertname: NodewhyAgentStale, exp_alerts: []}
      - eval_time: 10m
        alertname: NodewhyAgentStale
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations:
              summary: "The nodewhy agent on a last looked at it 10m 0s ago"
              description: "Its findings are that old. Run `kubectl nodewhy node a` to see whether the node is short of CPU or memory, then restart the agent."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyagentstale

  - name: a blind agent, with one alert for each cause
    interval: 1m
    input_series:
      - series: nodewhy_logs_readable{node="a"}
        values: 0x70
      - series: nodewhy_logs_readable{node="b"}
        values: 1x70
      - series: nodewhy_check_status{node="a",check="c",status="unknown"}
        values: 1x70
      - series: nodewhy_check_status{node="b",check="c",status="unknown"}
        values: 1x70
      - series: nodewhy_check_status{node="sick",check="c",status="unknown"}
        values: 1x70
      - series: nodewhy_check_status{node="well",check="c",status="pass"}
        values: 1x70
      - series: nodewhy_finding{node="sick",reason="RuntimeDown",area="runtime",severity="critical"}
        values: 1x70
    alert_rule_test:
      - {eval_time: 10m, alertname: NodewhyLogsUnreadable, exp_alerts: []}
      - {eval_time: 30m, alertname: NodewhyChecksUnknown, exp_alerts: []}
      - eval_time: 16m
        alertname: NodewhyLogsUnreadable
        exp_alerts:
          - exp_labels: {severity: warning, node: a}
            exp_annotations:
              summary: "The nodewhy agent on a can't read the logs, so faults that show only there go unseen"
              description: "Run `kubectl nodewhy node a` for the cause."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhylogsunreadable
      - eval_time: 61m
        alertname: NodewhyChecksUnknown
        exp_alerts:
          - exp_labels: {severity: warning, node: b}
            exp_annotations:
              summary: "The nodewhy agent on b can't make 1 of its checks"
              description: "Run `kubectl nodewhy node b` to see which, and why."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhychecksunknown

  - name: pods that fail for no known cause page too, and the page does not blame the node
    interval: 1m
    input_series:
      - series: nodewhy_finding{node="a",reason="PodStartFailing",area="outcome",severity="critical"}
        values: 1x5 stale
      - series: nodewhy_finding{node="a",reason="ImagePullFailing",area="outcome",severity="critical"}
        values: 1x5 stale
      - series: nodewhy_finding{node="b",reason="ImagePullFailing",area="outcome",severity="critical"}
        values: 1x5 stale
      - series: nodewhy_finding{node="c",reason="PodStopFailing",area="outcome",severity="warning"}
        values: 1x20
    alert_rule_test:
      - eval_time: 2m
        alertname: NodewhyNodeFault
        exp_alerts:
          - exp_labels: {severity: critical, node: a, reason: PodStartFailing, area: outcome}
            exp_annotations:
              summary: "Pods can't start or talk on a: PodStartFailing"
              description: "This was measured, and its cause may lie outside the node. For the fix, run `kubectl nodewhy node a`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/PodStartFailing.md
      - eval_time: 2m
        alertname: NodewhyFleetFault
        exp_alerts:
          - exp_labels: {severity: critical, reason: ImagePullFailing, area: outcome}
            exp_annotations:
              summary: "Pods can't start or talk on 2 nodes: ImagePullFailing"
              description: "This was measured, and its cause may lie outside the nodes, as in a registry or a security group. Run `kubectl nodewhy fleet`, then `kubectl nodewhy node NAME` for the fix. Nodes: a b"
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/ImagePullFailing.md
      - {eval_time: 9m, alertname: NodewhyNodeFault, exp_alerts: []}
      - {eval_time: 9m, alertname: NodewhyFleetFault, exp_alerts: []}
      - eval_time: 16m
        alertname: NodewhyNodeWarning
        exp_alerts:
          - exp_labels: {severity: warning, node: c, reason: PodStopFailing, area: outcome}
            exp_annotations:
              summary: "c is at risk: PodStopFailing"
              description: "For the fix, run `kubectl nodewhy node c`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/PodStopFailing.md

  - name: one node loses packets, and the others see only the usual loss or a short burst
    interval: 1m
    input_series:
      - {series: 'nodewhy_packet_loss_ratio{node="bad",path="pod_network"}', values: 0.36x20}
      - {series: 'nodewhy_packet_loss_ratio{node="bad",path="underlay"}', values: 0.4x20}
      - {series: 'nodewhy_packet_loss_ratio{node="five-percent",path="pod_network"}', values: 0.1x20}
      - {series: 'nodewhy_packet_loss_ratio{node="burst",path="pod_network"}', values: 0x5 0.6 0x14}
      - {series: 'nodewhy_packet_loss_ratio{node="cordoned",path="pod_network"}', values: 0.5x20}
      - {series: 'nodewhy_node_unschedulable{node="cordoned"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: NodewhyPacketLoss, exp_alerts: []}
      - eval_time: 11m
        alertname: NodewhyPacketLoss
        exp_alerts:
          - exp_labels: {node: bad, severity: warning}
            exp_annotations:
              summary: Pods on bad lose 36% of their round trips to other nodes
              description: Run `kubectl nodewhy node bad` to see the peers, and whether the underlay loses packets too.
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhypacketloss
