# Where an error begins to repeat what a pod's owner wrote. That text begins at the phrase's end, or at its first *.
# The table in checks/logtext/podtext/echo.go says in which step of a pod's start each list counts.

# The wrappers by which an error enters each step.
EntersSandbox:
  - phrase: podsandbox
    example: '"CreatePodSandbox for pod failed" err="open /run/systemd/resolve/resolv.conf: no such file or directory" pod="default/pod-76"'
    source: lab
  - phrase: for sandbox
    example: '"Failed to destroy network for sandbox \"87eab47c67c2\"" error="cni plugin not initialized"'
    source: lab
  - phrase: create sandbox
    example: 'failed to create sandbox %q: %w'
    source: containerd/containerd internal/cri/server/sandbox_run.go
  - phrase: create a sandbox
    example: 'failed to create a sandbox for pod %q: %w'
    source: Mirantis/cri-dockerd core/sandbox_run.go
  - phrase: start sandbox
    example: 'failed to start sandbox %q: %w'
    source: containerd/containerd internal/cri/server/sandbox_run.go
  - phrase: sandbox container spec
    example: 'failed to generate sandbox container spec: %w'
    source: containerd/containerd internal/cri/server/podsandbox/sandbox_run.go
  - phrase: get sandbox
    example: 'failed to get sandbox image "localhost/pause:lab": failed to pull image "localhost/pause:lab": failed to pull and unpack image "localhost/pause:lab": failed to resolve reference "localhost/pause:lab": failed to do request: Head "http://localhost/v2/pause/manifests/lab": dial tcp 127.0.0.1:80: connect: connection refused'
    source: lab

EntersContainer:
  - phrase: startcontainer
    example: StartContainer for %q
    source: containerd/containerd internal/cri/instrument/instrumented_service.go
  - phrase: createcontainer
    example: CreateContainer within sandbox %q for %+v failed
    source: containerd/containerd internal/cri/instrument/instrumented_service.go
  - phrase: runcontainererror
    example: web 0/1 RunContainerError 1 2m
    source: kubernetes/kubernetes pkg/kubelet/container/sync_result.go
  - phrase: starterror
    example: StartError
    source: containerd/containerd internal/cri/server/helpers.go
  - phrase: containercannotrun
    example: ContainerCannotRun
    source: Mirantis/cri-dockerd core/container_status.go
  - phrase: containerd task
    example: 'failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: can''t get final child''s PID from pipe: EOF: unknown'
    source: lab
  - phrase: containerd container
    example: Failed to delete containerd container %q
    source: containerd/containerd internal/cri/server/container_create.go
  - phrase: container spec
    example: 'failed to get container spec: %w'
    source: containerd/containerd internal/cri/server/container_execsync.go
  - phrase: spec opts
    example: 'failed to generate spec opts: %w'
    source: containerd/containerd internal/cri/server/container_create.go
  - phrase: generate container
    example: 'failed to generate container %q spec: %w'
    source: containerd/containerd internal/cri/server/container_create.go
  - phrase: generate spec
    example: 'failed to generate spec: %w'
    source: containerd/containerd cmd/ctr/commands/oci/oci.go
  - phrase: oci runtime
    example: 'failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: can''t get final child''s PID from pipe: EOF: unknown'
    source: lab
  - phrase: runc create
    example: 'failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: can''t get final child''s PID from pipe: EOF: unknown'
    source: lab
  - phrase: container create failed
    example: 'container create failed: unknown version specified'
    source: lab
  - phrase: container process
    example: 'failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: can''t get final child''s PID from pipe: EOF: unknown'
    source: lab
  - phrase: container init
    example: container init still running
    source: opencontainers/runc delete.go
  - phrase: response from daemon
    example: 'failed pulling image "localhost/pause:lab": Error response from daemon: Get "http://localhost/v2/": dial tcp 127.0.0.1:80: connect: connection refused'
    source: lab
  - phrase: execsync
    example: ExecSync for %q failed
    source: containerd/containerd internal/cri/instrument/instrumented_service.go
  - phrase: exec in container
    example: 'failed to exec in container: %w'
    source: containerd/containerd internal/cri/server/container_execsync.go
  - phrase: probe errored
    example: 'Readiness probe errored: %v'
    source: kubernetes/kubernetes pkg/kubelet/prober/prober.go

EntersNetwork:
  - phrase: network for sandbox
    example: '"Failed to destroy network for sandbox \"87eab47c67c2\"" error="cni plugin not initialized"'
    source: lab
  - phrase: network for pod
    example: 'Failed to setup network for pod "web_shop" using network plugins "cni": no IP addresses available in network: podnet'
    source: https://github.com/kubernetes/kubernetes/issues/39557
  - phrase: pod network sandbox
    example: 'failed to create pod network sandbox k8s_pod-39_default_41c31b27-7e3e-4b67-b1c2-cfb7d4cf7f15_0(ae9e3d592a5a): no CNI configuration file in /etc/cni/net.d/. Has your network provider started?'
    source: lab
  - phrase: networkplugin cni
    example: 'NetworkPlugin cni failed to set up pod "web_shop" network: IPAM config missing ''ipam'' key'
    source: containernetworking/plugins plugins/ipam/host-local/backend/allocator/config.go
  - phrase: cni network
    example: 'network teardown failed for pod sandbox k8s_t5751_default_9a316064-301d-4404-9794-72999a442871_0(eefbff885320): error removing pod default_t5751 from CNI network "cbr0": plugin type="portmap" failed (delete): failed to find plugin "portmap" in path [/opt/cni/bin/]"'
    source: lab
  - phrase: plugin type=
    example: 'plugin type="calico" failed (add): cannot find a qualified ippool'
    source: lab
  - phrase: error adding network
    example: 'Error adding network: Link not found'
    source: Mirantis/cri-dockerd network/cni/cni.go

Command:
  - phrase: 'container process: exec:'
    example: 'unable to start container process: exec: "serve": executable file not found in $PATH'
    source: opencontainers/runc libcontainer/container_linux.go
  - phrase: 'container init: exec:'
    example: 'error during container init: exec: "serve": executable file not found in $PATH'
    source: opencontainers/runc libcontainer/process_linux.go
  - phrase: 'caused: exec:'
    example: 'starting container process caused: exec: "bash": executable file not found in $PATH'
    source: public report
  - phrase: 'caused exec:'
    example: 'starting container process caused "exec: \"bash\": executable file not found in $PATH"'
    source: https://github.com/helm/charts/pull/16333
  - phrase: executable file
    example: 'executable file `serve` not found in $PATH'
    source: https://github.com/k3s-io/k3s/issues/10010
  - phrase: exec container process
    example: 'exec container process `%s`'
    source: containers/crun src/libcrun/container.c
  - phrase: error finding executable
    example: 'error finding executable %q in PATH %v: %v'
    source: google/gvisor pkg/sentry/fs/user/path.go

Environment:
  - phrase: environment variable
    example: 'environment variable %[1]q'
    source: opencontainers/runc vendor/github.com/urfave/cli/v3/value_source.go
  - phrase: 'environment variable value can''t contain null(\x00):'
    example: 'error during container init: environment variable value can''t contain null(\x00): "A=b"'
    source: public report
  - phrase: invalid environment variable
    example: invalid environment variable %q
    source: containerd/containerd vendor/tags.cncf.io/container-device-interface/pkg/cdi/container-edits.go
  - phrase: invalid home environment
    example: 'invalid HOME environment; newline not allowed'
    source: cri-o/cri-o server/container_create.go
  - phrase: 'container init: setenv'
    example: 'error during container init: setenv: invalid argument'
    source: opencontainers/runc libcontainer/process_linux.go
  - phrase: 'create failed: putenv'
    example: 'container create failed: putenv `A`: Invalid argument'
    source: containers/crun src/libcrun/container.c

WorkingDir:
  - phrase: chdir to cwd
    example: 'chdir to cwd (%q) set in config.json failed: %w'
    source: opencontainers/runc libcontainer/init_linux.go
  - phrase: 'create failed: chdir'
    example: 'container create failed: chdir to `/app`: Permission denied'
    source: containers/crun src/libcrun/linux.c
  - phrase: 'container init: mkdir'
    example: 'error during container init: mkdir /bin/busybox: not a directory'
    source: opencontainers/runc libcontainer/process_linux.go
  - phrase: the working directory
    example: the working directory is not accessible from the current namespace
    source: containers/crun src/libcrun/linux.c

Mount:
  - phrase: error mounting /
    example: 'error mounting "/run/containers/storage/overlay-containers/3737d6ffd835/userdata/resolv.conf" to rootfs at "/etc/resolv.conf": stat resolv.conf: no such file or directory'
    source: opencontainers/runc libcontainer/rootfs_linux.go
  - phrase: mounting /*to rootfs
    example: 'error mounting "/run/containers/storage/overlay-containers/3737d6ffd835/userdata/resolv.conf" to rootfs at "/etc/resolv.conf": stat resolv.conf: no such file or directory'
    source: opencontainers/runc libcontainer/rootfs_linux.go
  - phrase: 'create failed: mount /'
    example: 'container create failed: mount `/v` to `/data`: Not a directory'
    source: containers/crun src/libcrun/linux.c
  - phrase: 'create failed: creating /'
    example: 'container create failed: creating `/data`: Not a directory'
    source: containers/crun src/libcrun/utils.c
  - phrase: 'generate spec: failed to mkdir'
    example: 'failed to generate spec: failed to mkdir "/var/lib/kubelet/a": mkdir /var/lib/kubelet/a: read-only file system'
    source: containerd/containerd internal/cri/opts/spec_linux_opts.go
  - phrase: 'generate spec: failed to stat'
    example: 'failed to generate spec: failed to stat "/data": permission denied'
    source: containerd/containerd internal/cri/opts/spec_linux_opts.go
  - phrase: mount source path
    example: 'error while creating mount source path ''/var/lib/kubelet/a'': mkdir /var/lib/kubelet/a: read-only file system'
    source: moby/moby daemon/volume/mounts/mounts.go
  - phrase: mount destination
    example: 'get mount destination real path: %w'
    source: opencontainers/runc libcontainer/rootfs_linux.go
  - phrase: duplicate mount point
    example: 'Duplicate mount point: /data'
    source: moby/moby daemon/errors.go
  - phrase: invalid mount config
    example: 'invalid mount config for type %q: %v'
    source: moby/moby daemon/volume/mounts/validate.go

SubPath:
  - phrase: error subpath
    example: 'error SubPath `%s` must not be an absolute path'
    source: kubernetes/kubernetes pkg/kubelet/kubelet_pods.go

User:
  - phrase: unable to find user
    example: 'unable to find user %s: %w'
    source: opencontainers/runc vendor/github.com/moby/sys/user/user.go
  - phrase: unable to find group
    example: unable to find group %s
    source: containerd/containerd pkg/oci/spec_opts.go
  - phrase: invalid user value
    example: invalid USER value %s
    source: containerd/containerd pkg/oci/spec_opts.go

Security:
  - phrase: selinux options
    example: 'failed to init selinux options %+v: %w'
    source: containerd/containerd internal/cri/server/container_create.go
  - phrase: selinux label
    example: 'failed to set selinux label: %w'
    source: cri-o/cri-o internal/linklogs/link_logs.go
  - phrase: bad label option
    example: 'bad label option %q, valid options ''disable'' or \n''user, role, level, type, filetype'' followed by '':'' and a value'
    source: opencontainers/runc vendor/github.com/opencontainers/selinux/go-selinux/label/label_linux.go
  - phrase: unknown capability
    example: unknown capability %v
    source: containerd/containerd core/remotes/docker/config/hosts.go
  - phrase: apparmor profile not found
    example: apparmor profile not found %s
    source: containerd/containerd internal/cri/sputil/apparmor_linux.go
  - phrase: 'spec opts: invalid profile'
    example: 'failed to generate apparmor spec opts: invalid profile "a"'
    source: containerd/containerd internal/cri/sputil/securityprofile_linux.go

SeccompProfile:
  - phrase: load seccomp profile
    example: 'unable to load seccomp profile: %w'
    source: cri-o/cri-o pkg/config/config.go
  - phrase: load local profile
    example: 'load local profile: %w'
    source: cri-o/cri-o internal/config/seccomp/seccomp.go
  - phrase: decoding seccomp profile
    example: 'decoding seccomp profile failed: %w'
    source: cri-o/cri-o internal/config/seccomp/seccomp.go
  - phrase: unknown seccomp profile
    example: 'unknown seccomp profile option: %s'
    source: Mirantis/cri-dockerd core/security_context.go

Sysctl:
  - phrase: write sysctl
    example: 'failed to write sysctl %s = %q: %w'
    source: opencontainers/runc internal/sys/sysctl_linux.go
  - phrase: open sysctl
    example: 'open sysctl %s file: %w'
    source: opencontainers/runc internal/sys/sysctl_linux.go
  - phrase: invalid sysctl
    example: 'Skipping invalid sysctl specified over CRI %s: %v'
    source: cri-o/cri-o server/sandbox_run_freebsd.go
  - phrase: 'failed: sysctl'
    example: 'runc create failed: sysctl "vm.swappiness" is not in a separate kernel namespace'
    source: opencontainers/runc libcontainer/configs/validate/validator.go
  - phrase: the sysctl
    example: 'the sysctl `%s` is not namespaced'
    source: containers/crun src/libcrun/linux.c
  - phrase: configure sysctls
    example: Failed to configure sysctls after unshare
    source: cri-o/cri-o pinns/src/pinns.c
  - phrase: /proc/sys/net/
    example: failed to write to /proc/sys/net/core/somaxconn
    source: cri-o/cri-o pinns/src/sysctl.c
  - phrase: /proc/sys/kernel/shm
    example: failed to write to /proc/sys/kernel/shmmax
    source: cri-o/cri-o pinns/src/sysctl.c
  - phrase: /proc/sys/kernel/msg
    example: failed to write to /proc/sys/kernel/msgmax
    source: cri-o/cri-o pinns/src/sysctl.c
  - phrase: /proc/sys/kernel/sem
    example: failed to write to /proc/sys/kernel/sem
    source: cri-o/cri-o pinns/src/sysctl.c
  - phrase: /proc/sys/kernel/domainname
    example: failed to write to /proc/sys/kernel/domainname
    source: cri-o/cri-o pinns/src/sysctl.c
  - phrase: /proc/sys/fs/mqueue
    example: failed to write to /proc/sys/fs/mqueue/msg_max
    source: cri-o/cri-o pinns/src/sysctl.c

DNS:
  - phrase: construct fqdn from
    example: failed to construct FQDN from pod hostname and cluster domain, FQDN %s is too long (%d characters is the max, %d characters requested)
    source: Mirantis/cri-dockerd vendor/k8s.io/kubernetes/pkg/kubelet/util/util.go
  - phrase: pod hostname
    example: 'pod Hostname %q is not a valid DNS label: %s'
    source: kubernetes/kubernetes pkg/kubelet/kubelet_pods.go
  - phrase: sandbox dnsconfig
    example: 'failed to parse sandbox DNSConfig %+v: %w'
    source: containerd/containerd internal/cri/server/podsandbox/sandbox_run_linux.go

HostPort:
  - phrase: 'unable to setup dnat:*host/network'
    example: 'unable to setup DNAT: host/network `a.invalid'' not found'
    source: netfilter/iptables libxtables/xtables.c
  - phrase: 'unable to setup dnat:*bad ip'
    example: 'unable to setup DNAT: Bad IP address "a"'
    source: netfilter/iptables extensions/libxt_NAT.c
  - phrase: 'unable to setup dnat:*invalid mask'
    example: 'unable to setup DNAT: invalid mask `a'' specified'
    source: netfilter/iptables libxtables/xtables.c
  - phrase: type=portmap*host/network
    example: 'plugin type="portmap" failed (add): unable to setup DNAT: host/network `a.invalid'' not found'
    source: netfilter/iptables libxtables/xtables.c
  - phrase: type=portmap*bad ip
    example: 'plugin type="portmap" failed (add): unable to setup DNAT: Bad IP address "a"'
    source: netfilter/iptables extensions/libxt_NAT.c
  - phrase: type=portmap*invalid mask
    example: 'plugin type="portmap" failed (add): unable to setup DNAT: invalid mask `a'' specified'
    source: netfilter/iptables libxtables/xtables.c
  - phrase: hostport mapping*host/network
    example: 'failed to add hostport mapping for sandbox a(1f): host/network `a.invalid'' not found'
    source: cri-o/cri-o server/sandbox_network.go
  - phrase: hostport mapping*invalid mask
    example: 'failed to add hostport mapping for sandbox a(1f): invalid mask `a'' specified'
    source: cri-o/cri-o server/sandbox_network.go
  - phrase: cannot open hostport
    example: 'cannot open hostport %d for pod %s: %v'
    source: Mirantis/cri-dockerd network/hostport/hostport_manager.go
  - phrase: invalid host ip
    example: invalid host IP address in %s
    source: moby/moby daemon/libnetwork/portmappers/nat/mapper_linux.go

Annotation:
  - phrase: bandwidth annotation
    example: 'reading pod bandwidth annotations: %w'
    source: containerd/containerd internal/cri/server/sandbox_run.go
  - phrase: bandwidth info
    example: failed to get bandwidth info from annotations
    source: containerd/containerd v1.3.0 vendor/github.com/containerd/cri/pkg/server/sandbox_run.go
  - phrase: bandwidth from annotations
    example: 'failed to get pod bandwidth from annotations: %v'
    source: Mirantis/cri-dockerd network/cni/cni.go
  - phrase: parse ingress bandwidth
    example: 'failed to parse ingress bandwidth: %w'
    source: cri-o/cri-o server/sandbox_network.go
  - phrase: parse egress bandwidth
    example: 'failed to parse egress bandwidth: %w'
    source: cri-o/cri-o server/sandbox_network.go
  - phrase: parse shm size
    example: 'failed to parse shm size ''%s'': %w'
    source: cri-o/cri-o server/sandbox_run_linux.go
  - phrase: cdi device annotations
    example: 'failed to parse CDI device annotations: %w'
    source: containerd/containerd internal/cri/opts/spec_linux.go
  - phrase: invalid umask
    example: invalid umask string %s
    source: cri-o/cri-o server/container_create.go
  - phrase: invalid annotation
    example: invalid annotation %q
    source: cri-o/cri-o internal/factory/container/container.go
  - phrase: parsing annotation
    example: 'Parsing annotation "cni.projectcalico.org/ipAddrs":%s'
    source: projectcalico/calico cni-plugin/pkg/k8s/k8s.go

NetworkAnnotation:
  - phrase: 'parsepodnetworkannotation:'
    example: 'parsePodNetworkAnnotation: %v'
    source: k8snetworkplumbingwg/multus-cni pkg/k8sclient/k8sclient.go
  - phrase: 'parsepodnetworkobjectname:'
    example: 'parsePodNetworkObjectName: Invalid network object (failed at ''/'')'
    source: k8snetworkplumbingwg/multus-cni pkg/k8sclient/k8sclient.go
  - phrase: cannot find a network-attachment-definition
    example: 'cannot find a network-attachment-definition (%s) in namespace (%s): %v'
    source: k8snetworkplumbingwg/multus-cni pkg/k8sclient/k8sclient.go
  - phrase: namespace isolation enabled
    example: 'GetNetworkDelegates: namespace isolation enabled, annotation violates permission, pod is in namespace %v but refers to target namespace %v'
    source: k8snetworkplumbingwg/multus-cni pkg/k8sclient/k8sclient.go
  - phrase: failed to parse*as json
    example: 'failed to parse ''%s'' as JSON: %s'
    source: projectcalico/calico cni-plugin/pkg/k8s/k8s.go
  - phrase: error parsing pool
    example: 'error parsing pool %q: %s'
    source: projectcalico/calico cni-plugin/internal/pkg/utils/utils.go
  - phrase: invalid ip format
    example: Invalid IP format
    source: projectcalico/calico cni-plugin/pkg/k8s/k8s.go
  - phrase: cni.projectcalico.org/ipaddrs
    example: 'Parsing annotation "cni.projectcalico.org/ipAddrs":%s'
    source: projectcalico/calico cni-plugin/pkg/k8s/k8s.go
  - phrase: cni.projectcalico.org/hwaddr
    example: 'failed to parse MAC address %v provided via cni.projectcalico.org/hwAddr: %v'
    source: projectcalico/calico cni-plugin/pkg/dataplane/linux/dataplane_linux.go

ImageName:
  - phrase: apply default image tag
    example: 'failed to apply default image tag %q: %v'
    source: kubernetes/kubernetes pkg/kubelet/images/image_manager.go
  - phrase: 'couldn''t parse image'
    example: 'Couldn''t parse image reference %s: %v'
    source: Mirantis/cri-dockerd libdocker/helpers.go

Hook:
  - phrase: lifecycle hook
    example: 'Exec lifecycle hook (%v) for Container %q in Pod %q failed - error: %v, message: %q'
    source: kubernetes/kubernetes pkg/kubelet/lifecycle/handlers.go
  - phrase: prestop hook failed
    example: PreStop hook failed
    source: lab
  - phrase: poststart hook failed
    example: PostStartHook failed
    source: kubernetes/kubernetes pkg/kubelet/kuberuntime/kuberuntime_container.go
  - phrase: failed to execute poststarthook
    example: '"Failed to execute PostStartHook" err="command ''/bin/false'' exited with 1: "'
    source: lab
  - phrase: 'poststarthookerror:'
    example: 'failed to "StartContainer" for "tools" with PostStartHookError: "Exec lifecycle hook ([/bin/sh -c true]) failed"'
    source: public report

Probe:
  - phrase: 'ness probe failed:'
    example: 'Readiness probe failed: timeout: failed to connect service ":50051" within 5s'
    source: https://github.com/yonyoucloud/install_k8s/issues/33
  - phrase: 'startup probe failed:'
    example: 'Startup probe failed: Get "http://127.0.0.1:9879/healthz": dial tcp 127.0.0.1:9879: connect: connection refused'
    source: kubernetes/kubernetes pkg/kubelet/prober/prober.go
  - phrase: 'probe warning:'
    example: 'Readiness probe warning: Probe terminated redirects, Response body: Moved Permanently. Redirecting to https://localhost:2368/'
    source: https://github.com/groundhog2k/helm-charts/issues/1212
  - phrase: 'failed (failure):'
    example: 'Readiness probe for "web_shop(6ddcdd8f):app" failed (failure): HTTP probe failed with statuscode: 503'
    source: kubernetes/kubernetes v1.18 pkg/kubelet/prober/prober.go
  - phrase: proberesult=failure output=
    example: '"Probe failed" containerName="app" probeResult="failure" output="HTTP probe failed with statuscode: 500"'
    source: public report
  - phrase: exec-probe
    example: 'Exec-Probe Pod: %v, Container: %v, Command: %v'
    source: kubernetes/kubernetes pkg/kubelet/prober/prober.go

ProbeCommand:
  - phrase: 'cmd=['
    example: '"ExecSync cmd from runtime service failed" containerID="1f" cmd=["sh","-c","true"]'
    source: cri-o/cri-o vendor/k8s.io/cri-client/pkg/remote_runtime.go
  - phrase: 'with command ['
    example: 'ExecSync for "1f" with command [sh -c true] and timeout 1 (s)'
    source: containerd/containerd internal/cri/instrument/instrumented_service.go
  - phrase: 'command timed out:'
    example: 'command timed out: "sh -c true" timed out after 1s'
    source: cri-o/cri-o vendor/k8s.io/cri-client/pkg/remote_runtime.go
  - phrase: err=command*timed out
    example: 'err="command timed out: \"sh -c true\" timed out after 1s"'
    source: cri-o/cri-o vendor/k8s.io/cri-client/pkg/remote_runtime.go

# A whole object or config, printed beside an error.
Dump:
  - phrase: '&container{'
    example: '&Container{Name:app,Image:web:1,}'
    source: kubernetes/api core/v1/generated.pb.go
  - phrase: '&ephemeralcontainer'
    example: '&EphemeralContainerCommon{Name:debug,Image:web:1,}'
    source: kubernetes/api core/v1/generated.pb.go
  - phrase: '&pod{'
    example: '&Pod{ObjectMeta:{web},}'
    source: kubernetes/api core/v1/generated.pb.go
  - phrase: '&event{'
    example: '"Server rejected event (will not retry!)" event="&Event{ObjectMeta:{web.1f},}"'
    source: kubernetes/client-go tools/record/event.go
  - phrase: 'v1.event{'
    example: 'Server rejected event ''&v1.Event{TypeMeta:v1.TypeMeta{Kind:"", APIVersion:""}}'''
    source: public report
  - phrase: failed to patch status
    example: 'failed to patch status %q for node %q: %v'
    source: kubernetes/component-helpers node/util/status.go
  - phrase: last-applied-configuration
    example: kubectl.kubernetes.io/last-applied-configuration
    source: kubernetes/api core/v1/annotation_key_constants.go
  - phrase: 'stdindata:'
    example: '%s: StdinData: %s'
    source: k8snetworkplumbingwg/multus-cni pkg/server/api/shim.go

# These begin like a wrapper above, but go on with something of the node's.
NotEchoes:
  - phrase: executable file not found
    example: 'failed to create containerd task: failed to create shim task: OCI runtime create failed: unable to retrieve OCI runtime error (open /run/containerd/io.containerd.runtime.v2.task/k8s.io/a85787b10eaf/log.json: no such file or directory): exec: "runc": executable file not found in $PATH: unknown'
    source: lab
  # The runtime sets this one in every pod.
  - phrase: 'open sysctl net.ipv4.ip_unprivileged_port_start file: reopen fd'
    example: 'error during container init: open sysctl net.ipv4.ip_unprivileged_port_start file: reopen fd 8: permission denied'
    source: public report
  # The runtime makes this mount in every container.
  - phrase: error mounting /sys/fs/cgroup
    example: 'error mounting "/sys/fs/cgroup" to rootfs at "/sys/fs/cgroup"'
    source: opencontainers/runc libcontainer/rootfs_linux.go
  - phrase: mounting /sys/fs/cgroup
    example: 'error mounting "/sys/fs/cgroup" to rootfs at "/sys/fs/cgroup"'
    source: opencontainers/runc libcontainer/rootfs_linux.go
