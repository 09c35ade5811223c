# How pages behave over time. Rules run every 30 s, so a count of 2 is a minute of firing.
rule_files: [rules.yaml]
evaluation_interval: 30s
tests:
  - name: a blip pages nobody
    interval: 10s
    input_series:
      - series: nodewhy_finding{node="a",reason="RuntimeDown",area="runtime",severity="critical"}
        values: _x5 1x3 stale
    promql_expr_test:
      - expr: sum by (alertname) (count_over_time(ALERTS{severity="critical",alertstate="firing"}[1h]))
        eval_time: 10m
        exp_samples: []

  - name: a fault that spreads, then shrinks, is one page at every moment, and the node is not paged for again
    interval: 10s
    input_series:
      - series: nodewhy_finding{node="a",reason="RuntimeDown",area="runtime",severity="critical"}
        values: 1x90 stale
      - series: nodewhy_finding{node="b",reason="RuntimeDown",area="runtime",severity="critical"}
        values: _x30 1x12 stale
    promql_expr_test:
      - expr: count_over_time((count(ALERTS{severity="critical",alertstate="firing"}) == 1)[16m40s:30s])
        eval_time: 17m50s
        exp_samples:
          - {labels: '{}', value: 33}
      - expr: sum by (alertname) (count_over_time(ALERTS{severity="critical",alertstate="firing"}[1h]))
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NodewhyNodeFault"}', value: 8}
          - {labels: '{alertname="NodewhyFleetFault"}', value: 27}
    alert_rule_test:
      - eval_time: 14m
        alertname: NodewhyFleetFault
        exp_alerts:
          - exp_labels: {severity: critical, reason: RuntimeDown, area: runtime}
            exp_annotations:
              summary: "Pods can't start or talk on 1 node: RuntimeDown"
              description: "Look for what they share, such as a rollout or a node image, before replacing any. Run `kubectl nodewhy fleet`, then `kubectl nodewhy node NAME` for the fix. If its agent does not answer, log in to the node, and run this as root: `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check'`. Nodes: a"
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/RuntimeDown.md
      - {eval_time: 19m, alertname: NodewhyFleetFault, exp_alerts: []}
      - {eval_time: 19m, alertname: NodewhyNodeFault, exp_alerts: []}

  - name: a fault that is on for 40 s and off for 30 pages, and keeps firing
    interval: 10s
    input_series:
      - series: nodewhy_finding{node="a",reason="RuntimeDown",area="runtime",severity="critical"}
        values: 1x3 stale _x2 1x3 stale _x2 1x3 stale _x2 1x3 stale _x2 1x3 stale _x2 1x3 stale _x2 1x3 stale _x2 1x3 stale _x2 1x3 stale _x2 1x3 stale _x2
    promql_expr_test:
      - expr: count_over_time((count(ALERTS{severity="critical",alertstate="firing"}) == 1)[9m40s:30s])
        eval_time: 11m50s
        exp_samples:
          - {labels: '{}', value: 19}

  - name: a page outlasts a restart of the agent
    interval: 10s
    input_series:
      - series: nodewhy_finding{node="a",reason="RuntimeDown",area="runtime",severity="critical"}
        values: 1x18 stale _x11 1x30
    promql_expr_test:
      - expr: count_over_time((count(ALERTS{severity="critical",alertstate="firing"}) == 1)[8m40s:30s])
        eval_time: 9m50s
        exp_samples:
          - {labels: '{}', value: 17}

  - name: a cordoned node makes a ticket, and uncordoning it once cured pages nobody
    interval: 10s
    input_series:
      - series: nodewhy_finding{node="a",reason="RuntimeDown",area="runtime",severity="critical"}
        values: _x6 1x60 stale
      - series: nodewhy_node_unschedulable{node="a"}
        values: 1x67 0x60
    promql_expr_test:
      - expr: sum by (alertname) (count_over_time(ALERTS{severity="critical",alertstate="firing"}[1h]))
        eval_time: 20m
        exp_samples: []
    alert_rule_test:
      - {eval_time: 3m, alertname: NodewhyCordonedNodeFault, exp_alerts: []}
      - eval_time: 10m
        alertname: NodewhyCordonedNodeFault
        exp_alerts:
          - exp_labels: {severity: warning, node: a, reason: RuntimeDown, area: runtime}
            exp_annotations:
              summary: "a is cordoned, and not fit to come back: RuntimeDown"
              description: "For the fix, run `kubectl nodewhy node a`. Before you uncordon it, run `kubectl nodewhy canary a`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/RuntimeDown.md
      - {eval_time: 16m, alertname: NodewhyCordonedNodeFault, exp_alerts: []}

  - name: a node that is uncordoned with its fault pages
    interval: 10s
    input_series:
      - series: nodewhy_finding{node="a",reason="RuntimeDown",area="runtime",severity="critical"}
        values: 1x90
      - series: nodewhy_node_unschedulable{node="a"}
        values: 1x30 0x60
    promql_expr_test:
      - expr: sum by (alertname) (count_over_time(ALERTS{severity="critical",alertstate="firing"}[1h]))
        eval_time: 7m
        exp_samples: []
      - expr: sum by (alertname) (count_over_time(ALERTS{severity="critical",alertstate="firing"}[1h]))
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="NodewhyNodeFault"}', value: 4}

  - name: a node that kube-state-metrics calls cordoned makes no fleet of another
    interval: 10s
    input_series:
      - series: nodewhy_finding{node="a",reason="RuntimeDown",area="runtime",severity="critical"}
        values: 1x60
      - series: nodewhy_finding{node="b",reason="RuntimeDown",area="runtime",severity="critical"}
        values: 1x60
      - series: kube_node_spec_unschedulable{node="a"}
        values: 1x60
    promql_expr_test:
      - expr: ALERTS{severity="critical"}
        eval_time: 5m
        exp_samples:
          - {labels: 'ALERTS{alertname="NodewhyNodeFault",alertstate="firing",area="runtime",node="b",reason="RuntimeDown",severity="critical"}', value: 1}

  - name: an API outage is one page of its own, which names its cause, until the last node is back
    interval: 10s
    input_series:
      - series: up{job="nodewhy",node="a"}
        values: 1x150
      - series: up{job="nodewhy",node="b"}
        values: 1x150
      - series: up{job="nodewhy",node="cp"}
        values: 1x150
      - series: nodewhy_finding{node="a",reason="APIServerUnreachable",area="controlplane",severity="critical"}
        values: 1x30 stale
      - series: nodewhy_finding{node="b",reason="APIServerUnreachable",area="controlplane",severity="critical"}
        values: _x2 1x60 stale
      - series: nodewhy_finding{node="cp",reason="ControlPlaneCrashLooping",area="controlplane",severity="critical"}
        values: 1x30 stale
    promql_expr_test:
      - expr: sum by (alertname) (count_over_time(ALERTS{severity="critical",alertstate="firing"}[1h]))
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NodewhyAPIServerDown"}', value: 25}
    alert_rule_test:
      - eval_time: 3m
        alertname: NodewhyAPIServerDown
        exp_alerts:
          - exp_labels: {severity: critical, reason: APIServerUnreachable, area: controlplane}
            exp_annotations:
              summary: "The API server is down or cut off: 2 of the nodes can't reach it"
              description: "Running pods carry on, but nothing can start or change. Don't drain or replace nodes. cp has ControlPlaneCrashLooping. Run `kubectl nodewhy fleet`. If kubectl gets no answer, log in to a control-plane node, and run this as root: `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check'`. If it finds nothing, or your provider runs the control plane, look at its status page and the load balancer."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/alerts.md#nodewhyapiserverdown
      - {eval_time: 15m, alertname: NodewhyAPIServerDown, exp_alerts: []}

  - name: one node that is cut off is no outage, and its page needs no API
    interval: 10s
    input_series:
      - series: up{job="nodewhy",node="a"}
        values: 1x150
      - series: up{job="nodewhy",node="b"}
        values: 1x150
      - series: nodewhy_finding{node="a",reason="APIServerUnreachable",area="controlplane",severity="critical"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 3m, alertname: NodewhyAPIServerDown, exp_alerts: []}
      - eval_time: 3m
        alertname: NodewhyNodeFault
        exp_alerts:
          - exp_labels: {severity: critical, node: a, reason: APIServerUnreachable, area: controlplane}
            exp_annotations:
              summary: "kubelet can't reach the API server on a: APIServerUnreachable"
              description: "For the fix, run `kubectl nodewhy node a`. If its agent does not answer, log in to a, and run this as root: `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check'`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/APIServerUnreachable.md

  - name: only a control-plane node's own fault is blamed on the control plane
    interval: 10s
    input_series:
      - series: nodewhy_finding{node="cp",reason="ControlPlaneCrashLooping",area="controlplane",severity="critical"}
        values: 1x30
    alert_rule_test:
      - eval_time: 3m
        alertname: NodewhyNodeFault
        exp_alerts:
          - exp_labels: {severity: critical, node: cp, reason: ControlPlaneCrashLooping, area: controlplane}
            exp_annotations:
              summary: "A control-plane component is failing on cp: ControlPlaneCrashLooping"
              description: "For the fix, run `kubectl nodewhy node cp`. If its agent does not answer, log in to cp, and run this as root: `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check'`."
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/ControlPlaneCrashLooping.md

  - name: half of the nodes being cut off is no outage either
    interval: 10s
    input_series:
      - series: up{job="nodewhy",node="a"}
        values: 1x150
      - series: up{job="nodewhy",node="b"}
        values: 1x150
      - series: up{job="nodewhy",node="c"}
        values: 1x150
      - series: up{job="nodewhy",node="d"}
        values: 1x150
      - series: nodewhy_finding{node="a",reason="APIServerUnreachable",area="controlplane",severity="critical"}
        values: 1x30
      - series: nodewhy_finding{node="b",reason="APIServerUnreachable",area="controlplane",severity="critical"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 3m, alertname: NodewhyAPIServerDown, exp_alerts: []}
      - eval_time: 3m
        alertname: NodewhyFleetFault
        exp_alerts:
          - exp_labels: {severity: critical, reason: APIServerUnreachable, area: controlplane}
            exp_annotations:
              summary: "kubelet can't reach the API server on 2 nodes: APIServerUnreachable"
              description: "Look for what they share, such as a rollout or a node image, before replacing any. Run `kubectl nodewhy fleet`, then `kubectl nodewhy node NAME` for the fix. If its agent does not answer, log in to the node, and run this as root: `sh -c 'PATH=$PATH:/proc/$(pgrep -xo -U0 --ns 1 --nslist pid nodewhy-agent)/root/usr/local/bin nodewhy check'`. Nodes: a b"
              runbook_url: https://github.com/nodewhy/nodewhy/blob/main/docs/reasons/APIServerUnreachable.md

  - name: a warning that spreads is one ticket at every moment
    interval: 10s
    input_series:
      - series: nodewhy_finding{node="a",reason="MTUMismatch",area="network",severity="warning"}
        values: 1x240
      - series: nodewhy_finding{node="b",reason="MTUMismatch",area="network",severity="warning"}
        values: _x120 1x120
    promql_expr_test:
      - expr: count_over_time((count(ALERTS{reason="MTUMismatch",alertstate="firing"}) == 1)[24m40s:30s])
        eval_time: 39m50s
        exp_samples:
          - {labels: '{}', value: 49}
      - expr: sum by (alertname) (count_over_time(ALERTS{reason="MTUMismatch",alertstate="firing"}[1h]))
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="NodewhyNodeWarning"}', value: 40}
          - {labels: '{alertname="NodewhyFleetWarning"}', value: 11}
