#!/usr/bin/env bash
# A real Kubernetes cluster in Linux namespaces: no Docker or image registry.
# Needs root on Debian 12 with cgroup v1 (hybrid). docs/internals/development.md is the manual.
#
#   lab.sh install                 fetch and build packages into LAB_DIR
#   lab.sh install-vm              build the disks of the QEMU guest now, which `vm` does on first use
#   lab.sh up [1|2|3]              start the control plane (cp) and that many nodes
#   lab.sh node NODE               replace a node with a newly installed one, or add the next
#   lab.sh network NODE            give the pod network to a node that has none
#   lab.sh dns                     start CoreDNS, and make it every kubelet's clusterDNS
#   lab.sh crio NODE               move a node from containerd to the CRI-O in LAB_CRIO
#   lab.sh vm                      replace node1 with a QEMU guest, which has its own kernel
#   lab.sh reboot [hard]           reboot that guest, or cut its power and start it again
#   lab.sh exec MACHINE CMD...     run a command on cp or a node
#   lab.sh kubectl ARGS...         kubectl as cluster admin
#   lab.sh import NODE IMAGE.tar   load a docker-archive or OCI tarball
#   lab.sh pid MACHINE             print the PID of a machine's init
#   lab.sh down                    stop everything and delete its state
#
#   LAB_DIR         the install, which labs share (default /var/tmp/nodelab)
#   LAB_STATE       this lab's own directory (default LAB_DIR)
#   LAB_CONTAINERD  1: Debian's 1.6 (default); 2: v2, compiled by `install`
#   LAB_NETWORK     none: new nodes get no pod network
#   LAB_FLANNEL     directory holding `flanneld` and the `flannel` CNI plugin;
#                   unset: the flannel plugin over a static VXLAN, no flanneld
#   LAB_CALICO      directory holding `calico-node`, `calico` and `crds.yaml`, in place of flannel
#   LAB_CRIO        directory holding `crio` and `pinns`
set -euo pipefail

LAB_DIR=$(readlink -m "${LAB_DIR:-/var/tmp/nodelab}")
LAB_STATE=$(readlink -m "${LAB_STATE:-$LAB_DIR}")
export LAB_DIR LAB_STATE
LAB_NETWORK=${LAB_NETWORK:-flannel}
LAB_CONTAINERD=${LAB_CONTAINERD:-1}
LAB_FLANNEL=${LAB_FLANNEL:-}
LAB_CALICO=${LAB_CALICO:-}
SELF=$(readlink -f "$0")
RUN=$LAB_STATE/run
PKI=$RUN/pki
NET=192.168.77 # cp is .1, nodeN is .1N; exists only inside the lab
API=https://$NET.1:6443
PODS=10.244.0.0/16
NODE_PATH=/opt/containerd:/usr/local/bin:/usr/sbin:/usr/bin:/opt/lab

log() { echo "lab: [${SECONDS}s] $*" >&2; }
die() { log "$*"; exit 1; }
put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }

# await SECONDS WHAT CMD...: retry CMD until it succeeds.
await() {
  local end=$((SECONDS + $1)) what=$2
  shift 2
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < end)) || die "timed out waiting for $what"
    sleep 0.3
  done
}

# shellcheck source-path=SCRIPTDIR source=scripts/install.sh
source "${SELF%/*}/scripts/install.sh"
# shellcheck source-path=SCRIPTDIR source=scripts/machine.sh
source "${SELF%/*}/scripts/machine.sh"
# shellcheck source-path=SCRIPTDIR source=scripts/cluster.sh
source "${SELF%/*}/scripts/cluster.sh"
# shellcheck source-path=SCRIPTDIR source=scripts/dns.sh
source "${SELF%/*}/scripts/dns.sh"
# shellcheck source-path=SCRIPTDIR source=scripts/calico.sh
source "${SELF%/*}/scripts/calico.sh"
# shellcheck source-path=SCRIPTDIR source=scripts/crio.sh
source "${SELF%/*}/scripts/crio.sh"
# shellcheck source-path=SCRIPTDIR source=scripts/vm_install.sh
source "${SELF%/*}/scripts/vm_install.sh"
# shellcheck source-path=SCRIPTDIR source=scripts/vm.sh
source "${SELF%/*}/scripts/vm.sh"

((EUID == 0)) || die "must run as root"
case ${1:-} in
install | install-vm | up | node | network | dns | crio | vm | reboot | import | down) "cmd_${1/-/_}" "${@:2}" ;;
pid) pid_of "$2" || die "$2 is not running" ;;
exec) on "${@:2}" ;;
kubectl) kubectl "${@:2}" ;;
stage-unshare | stage-init) "${1/-/_}" "$2" ;;
*) sed -n '2,/^set /s/^# \?//p' "$SELF" >&2 && exit 2 ;;
esac
