#!/usr/bin/env bash
# Breaks a lab cluster in three ways, and asks nodewhy about each. Run it with `make demo`.
set -euo pipefail
cd "$(dirname "$0")/.."

lab() { e2e/lab.sh "$@"; }
say() { printf '\n### %s\n' "$*"; }
show() { printf '\n$ %s\n' "$*" && lab "$@"; }
await() { lab kubectl wait --timeout=180s "$@" >/dev/null; }

# start_pod NAME NODE [ARGS...]. The lab has no cluster DNS, so the pod uses its node's resolver.
start_pod() {
  lab kubectl run "$1" --image=localhost/busybox:lab --overrides="{\"spec\": {\"nodeName\": \"$2\", \"dnsPolicy\": \"Default\"}}" "${@:3}" >/dev/null
}

# ask STATUSES ARGS... runs nodewhy in the lab's network, and stops the demo if it exits with another status.
ask() {
  local want=$1 status=0
  shift
  printf '\n$ kubectl nodewhy %s\n' "$*"
  KUBECONFIG=$LAB_STATE/run/pki/admin.conf NO_PROXY='*' no_proxy='*' nsenter -t "$(lab pid cp)" -n bin/nodewhy "$@" || status=$?
  [[ $want == *$status* ]] || { echo "demo: nodewhy $1 exited with $status, not $want" >&2 && exit 1; }
}

lab install
LAB_STATE=$(mktemp -d /var/tmp/nodelab-XXXXXX)
export LAB_STATE
trap 'lab down && rmdir "$LAB_STATE"' EXIT

say "Starting two nodes, and installing nodewhy"
lab up 2
for node in node1 node2; do lab import "$node" dist/nodewhy-image.tar >/dev/null; done
lab exec node2 sysctl -qw net.ipv4.tcp_keepalive_time=60 # for part 3
lab kubectl apply -f dist/nodewhy.yaml >/dev/null
await nodes --all --for=condition=CNIFault=False
lab kubectl --namespace kube-system rollout status daemonset/nodewhy-witness --timeout=180s >/dev/null

say "1. A pod is stuck, and its node is Ready. We removed flannel's subnet.env, as a reboot can"
lab exec node1 mv /run/flannel/subnet.env /root/
start_pod web node1
await node/node1 --for=condition=CNIFault=True
show kubectl get nodes,pods
ask 1 fleet
ask 1 pod web

say "We put the file back. The node remembers what happened"
lab exec node1 cp /root/subnet.env /run/flannel/
await pod/web --for=condition=Ready
for condition in CNIFault PodsFailing; do await node/node1 --for="condition=$condition=False"; done
ask 0,3 node node1 --since 10m # 3 while a check has not run again yet

say "2. web can't reach api. We mistyped the Service's selector"
start_pod api node2 --labels=app=api --port=8080 --command -- httpd -f -p 8080
await pod/api --for=condition=Ready
lab kubectl expose pod api --port=80 --target-port=8080 --selector=app=apo >/dev/null
ask 1 reach web svc/api:80

say "3. The nodes should be alike. We changed a sysctl on node2"
ask 1 drift
