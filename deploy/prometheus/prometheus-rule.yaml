# Generated from deploy/helm/nodewhy by `make generate`. Do not edit.
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: nodewhy
  labels:
    app.kubernetes.io/component: agent
    app.kubernetes.io/instance: nodewhy
    app.kubernetes.io/name: nodewhy
    app.kubernetes.io/version: v0.3.0
  namespace: kube-system
spec:
  groups:
  - name: nodewhy.findings
    rules:
    - expr: |
        group by (cluster, node, reason, area) (
          nodewhy_finding{severity="critical"}
          and on (cluster, node, reason) max_over_time(nodewhy_finding{severity="critical"}[3m] offset 1m)
        )
        or (
          node:nodewhy_finding:lasting
          and on (cluster, node, reason) max_over_time(nodewhy_finding{severity="critical"}[3m])
        )
      record: node:nodewhy_finding:lasting
    - expr: |
        group by (cluster, node) (max_over_time(nodewhy_node_unschedulable[3m]) == 1)
        or group by (cluster, node) (max_over_time(kube_node_spec_unschedulable[3m]) == 1)
      record: node:nodewhy_cordoned:recent
    - expr: |
        (node:nodewhy_finding:lasting or group by (cluster, node, reason, area) (nodewhy_finding{severity="critical"}))
        and on (cluster, reason) (node:nodewhy_finding:lasting unless on (cluster, node) node:nodewhy_cordoned:recent)
        unless on (cluster, node) node:nodewhy_cordoned:recent
      record: node:nodewhy_finding:paging
    - alert: NodewhyAPIServerDown
      annotations:
        description: 'Running pods carry on, but nothing can start or change. Don''t
          drain or replace nodes. {{ range printf "node:nodewhy_finding:paging{area=''controlplane'',reason!=''APIServerUnreachable'',cluster=%q}"
          $labels.cluster | query | sortByLabel "node" -}} {{ .Labels.node }} has {{
          .Labels.reason }}. {{ end -}} Run `kubectl nodewhy fleet`. If kubectl gets
          no answer, log in to a control-plane node, and run this as root: `sh -c ''PATH=$PATH:/proc/$(pgrep
          -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check''`.
          If it finds nothing, or your provider runs the control plane, look at its
          status page and the load balancer.'
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyapiserverdown
        summary: 'The API server is down or cut off: {{ $value }} of the nodes can''t
          reach it'
      expr: |
        (
          count by (cluster, reason, area) (node:nodewhy_finding:paging{reason="APIServerUnreachable"}) > 1
          unless on (cluster)
          count by (cluster) (node:nodewhy_finding:paging{reason="APIServerUnreachable"}) * 2
            <= count by (cluster) (group by (cluster, node) (up{job="nodewhy"} == 1) unless on (cluster, node) node:nodewhy_cordoned:recent)
        )
        or (
          count by (cluster, reason, area) (node:nodewhy_finding:paging{reason="APIServerUnreachable"})
          and on (cluster) ALERTS{alertname="NodewhyAPIServerDown"}
        )
      labels:
        severity: critical
    - alert: NodewhyFleetFault
      annotations:
        description: '{{ range printf "topk(1, max_over_time(nodewhy_reason_info{reason=%q}[5m]))"
          $labels.reason | query }}{{ .Labels.summary }} {{ end -}} {{ if eq $labels.area
          "outcome" -}} This was measured, and its cause may lie outside the nodes,
          as in a registry or a security group. {{- else -}} Look for what they share,
          such as a rollout or a node image, before replacing any. {{- end }} Run `kubectl
          nodewhy fleet`, then `kubectl nodewhy node NAME` for the fix. {{- if eq $labels.area
          "kubelet" "runtime" "controlplane" }} If its agent does not answer, log in
          to the node, and run this as root: `sh -c ''PATH=$PATH:/proc/$(pgrep -xo -U0
          --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check''`. {{-
          end }} Nodes: {{- range $i, $s := printf "group by (node) (node:nodewhy_finding:paging{cluster=%q,reason=%q})"
          $labels.cluster $labels.reason | query | sortByLabel "node" }} {{- if lt $i
          10 }} {{ $s.Labels.node }}{{ else if eq $i 10 }} and more{{ end }}{{ end }}'
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/{{ $labels.reason
          }}.md
        summary: '{{ if eq $labels.reason "APIServerUnreachable" }}kubelet can''t reach
          the API server {{- else if eq $labels.area "controlplane" }}A control-plane
          component is failing {{- else }}Pods can''t start or talk{{ end }} on {{ $value
          }} node{{ if gt $value 1.0 }}s{{ end }}: {{ $labels.reason }}'
      expr: |
        (
          count by (cluster, reason, area) (node:nodewhy_finding:paging) > 1
          or (count by (cluster, reason, area) (node:nodewhy_finding:paging) and on (cluster, reason) ALERTS{alertname="NodewhyFleetFault"})
        )
        unless on (cluster, area) ALERTS{alertname="NodewhyAPIServerDown"}
      labels:
        severity: critical
    - alert: NodewhyNodeFault
      annotations:
        description: '{{ range printf "topk(1, max_over_time(nodewhy_reason_info{reason=%q}[5m]))"
          $labels.reason | query }}{{ .Labels.summary }} {{ end -}} {{ if eq $labels.area
          "outcome" }}This was measured, and its cause may lie outside the node. {{
          end -}} For the fix, run `kubectl nodewhy node {{ $labels.node }}`. {{- if
          eq $labels.area "kubelet" "runtime" "controlplane" }} If its agent does not
          answer, log in to {{ $labels.node }}, and run this as root: `sh -c ''PATH=$PATH:/proc/$(pgrep
          -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check''`.
          {{- end }}'
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/{{ $labels.reason
          }}.md
        summary: '{{ if eq $labels.reason "APIServerUnreachable" }}kubelet can''t reach
          the API server {{- else if eq $labels.area "controlplane" }}A control-plane
          component is failing {{- else }}Pods can''t start or talk{{ end }} on {{ $labels.node
          }}: {{ $labels.reason }}'
      expr: |
        node:nodewhy_finding:paging
        unless on (cluster, reason) ALERTS{alertname="NodewhyFleetFault"}
        unless on (cluster, area) ALERTS{alertname="NodewhyAPIServerDown"}
      labels:
        severity: critical
    - alert: NodewhyCordonedNodeFault
      annotations:
        description: '{{ range printf "topk(1, max_over_time(nodewhy_reason_info{reason=%q}[5m]))"
          $labels.reason | query }}{{ .Labels.summary }} {{ end -}} For the fix, run
          `kubectl nodewhy node {{ $labels.node }}`. Before you uncordon it, run `kubectl
          nodewhy canary {{ $labels.node }}`.'
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/{{ $labels.reason
          }}.md
        summary: '{{ $labels.node }} is cordoned, and not fit to come back: {{ $labels.reason
          }}'
      expr: node:nodewhy_finding:lasting and on (cluster, node) node:nodewhy_cordoned:recent
      for: 5m
      labels:
        severity: warning
    - expr: group by (cluster, node, reason, area) (max_over_time(nodewhy_finding{severity="warning"}[3m]))
      record: node:nodewhy_warning:recent
    - alert: NodewhyFleetWarning
      annotations:
        description: '{{ range printf "topk(1, max_over_time(nodewhy_reason_info{reason=%q}[5m]))"
          $labels.reason | query }}{{ .Labels.summary }} {{ end -}} For the fix, run
          `kubectl nodewhy node NAME`. Nodes: {{- range $i, $s := printf "group by (node)
          (node:nodewhy_warning:recent{cluster=%q,reason=%q})" $labels.cluster $labels.reason
          | query | sortByLabel "node" }} {{- if lt $i 10 }} {{ $s.Labels.node }}{{
          else if eq $i 10 }} and more{{ end }}{{ end }}'
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/{{ $labels.reason
          }}.md
        summary: '{{ $value }} nodes are at risk: {{ $labels.reason }}'
      expr: count by (cluster, reason, area) (node:nodewhy_warning:recent) > 1
      for: 15m
      labels:
        severity: warning
    - alert: NodewhyNodeWarning
      annotations:
        description: '{{ range printf "topk(1, max_over_time(nodewhy_reason_info{reason=%q}[5m]))"
          $labels.reason | query }}{{ .Labels.summary }} {{ end -}} For the fix, run
          `kubectl nodewhy node {{ $labels.node }}`.'
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/{{ $labels.reason
          }}.md
        summary: '{{ $labels.node }} is at risk: {{ $labels.reason }}'
      expr: |
        (
          (node:nodewhy_warning:recent unless on (cluster, reason) ALERTS{alertname="NodewhyFleetWarning"})
          or (node:nodewhy_warning:recent and on (cluster, node, reason) ALERTS{alertname="NodewhyNodeWarning",alertstate="firing"})
        )
        unless on (cluster, reason) ALERTS{alertname="NodewhyFleetWarning",alertstate="firing"}
      for: 15m
      labels:
        severity: warning
    - alert: NodewhyIPAMWillRunOut
      annotations:
        description: Run `kubectl nodewhy node {{ $labels.node }}` to see whether pods
          hold the addresses or they have leaked.
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyipamwillrunout
        summary: '{{ $labels.node }} will run out of pod addresses within 4 hours'
      expr: |
        group by (cluster, node) (
          predict_linear(nodewhy_ipam_used_addresses[1h], 4 * 3600) >= nodewhy_ipam_capacity_addresses
          and nodewhy_ipam_used_addresses / nodewhy_ipam_capacity_addresses > 0.5
        )
        unless on (cluster, node) nodewhy_finding{reason=~"IPAMExhausted|IPAMNearlyFull"}
      for: 15m
      labels:
        severity: warning
    - alert: NodewhyPacketLoss
      annotations:
        description: Run `kubectl nodewhy node {{ $labels.node }}` to see the peers,
          and whether the underlay loses packets too.
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhypacketloss
        summary: Pods on {{ $labels.node }} lose {{ $value | humanizePercentage }} of
          their round trips to other nodes
      expr: |
        max by (cluster, node) (avg_over_time(nodewhy_packet_loss_ratio{path="pod_network"}[5m])) > 0.15
        unless on (cluster, node) node:nodewhy_cordoned:recent
      for: 5m
      labels:
        severity: warning
  - name: nodewhy.agents
    rules:
    - alert: NodewhyAgentMissing
      annotations:
        description: Run `kubectl nodewhy fleet` to see why the agent on {{ $labels.node
          }} does not run. If it runs, check the firewall between it and Prometheus.
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyagentmissing
        summary: No nodewhy agent answers on {{ $labels.node }}, so its faults go unseen
      expr: |
        max by (cluster, node) (up{job="nodewhy"}) == 0
        or (
          group by (cluster, node) (kube_node_info{os_image!~"Windows.*",node!~"fargate-ip-.*"})
          unless on (cluster, node) up{job="nodewhy"}
          unless on (cluster, node) kube_node_spec_taint{key="eks.amazonaws.com/compute-type",value="fargate"}
          unless on (cluster, node) kube_node_spec_taint{key="virtual-kubelet.io/provider"}
          and on (cluster) up{job="nodewhy"}
        )
      for: 10m
      labels:
        severity: warning
    - alert: NodewhyAgentRestarting
      annotations:
        description: Run `kubectl nodewhy node {{ $labels.node }}`. Then read the agent's
          last log, with `kubectl logs --previous`.
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyagentrestarting
        summary: The nodewhy agent on {{ $labels.node }} keeps restarting, so its faults
          may go unseen
      expr: |
        group by (cluster, node) (
          changes(nodewhy_process_start_time_seconds[30m]) >= 2
          and time() - max_over_time(nodewhy_process_start_time_seconds[30m]) < 900
        )
      for: 20m
      labels:
        severity: warning
    - alert: NodewhyNotScraped
      annotations:
        description: Check that it selects the PodMonitor, or has the scrape config.
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhynotscraped
        summary: Prometheus has no nodewhy target on any node, so no other nodewhy alert
          can fire
      expr: absent(up{job="nodewhy"})
      for: 10m
      labels:
        severity: warning
    - alert: NodewhyAgentStale
      annotations:
        description: Its findings are that old. Run `kubectl nodewhy node {{ $labels.node
          }}` to see whether the node is short of CPU or memory, then restart the agent.
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyagentstale
        summary: The nodewhy agent on {{ $labels.node }} last looked at it {{ $value
          | humanizeDuration }} ago
      expr: max by (cluster, node) (nodewhy_report_age_seconds) > 120
      for: 5m
      labels:
        severity: warning
    - alert: NodewhyLogsUnreadable
      annotations:
        description: Run `kubectl nodewhy node {{ $labels.node }}` for the cause.
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhylogsunreadable
        summary: The nodewhy agent on {{ $labels.node }} can't read the logs, so faults
          that show only there go unseen
      expr: max by (cluster, node) (nodewhy_logs_readable) == 0
      for: 15m
      labels:
        severity: warning
    - alert: NodewhyChecksUnknown
      annotations:
        description: Run `kubectl nodewhy node {{ $labels.node }}` to see which, and
          why.
        runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhychecksunknown
        summary: The nodewhy agent on {{ $labels.node }} can't make {{ $value }} of
          its checks
      expr: |
        count by (cluster, node) (group by (cluster, node, check) (nodewhy_check_status{status="unknown"}))
        unless on (cluster, node) (nodewhy_finding{severity="critical"} or nodewhy_logs_readable == 0)
      for: 1h
      labels:
        severity: warning
