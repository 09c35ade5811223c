package logtext

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/nodewhy/nodewhy/checks/logtext/phrase"
	"github.com/nodewhy/nodewhy/checks/xslices"
)

// This file reads an error by its structure. Go programs wrap an error as "outer: inner: operation object: errno",
// so the end of the chain says what went wrong, whichever layers passed it on.

// ErrorKind is the class of an innermost error.
type ErrorKind uint8

// The kinds of error. Those from CertificateUntrusted on have a peer, and those from Timeout on got no answer from it.
const (
	UnknownError ErrorKind = iota
	DiskError
	DiskCorrupt
	DiskFull
	DiskReadOnly
	// SecurityDenial is AppArmor's or SELinux's.
	SecurityDenial
	// SignalDenied is a denied signal. The runtime is root, so only a security module can deny it.
	SignalDenied
	PermissionDenied
	MissingFile
	MissingProgram
	WrongProgram
	Crashed
	Killed
	Unsupported
	OutOfFiles
	OutOfMemory
	OutOfProcesses
	AddressInUse
	Busy
	CertificateUntrusted
	CertificateExpired
	CertificateWrongName
	HandshakeFailed
	Unauthorized
	Timeout
	Refused
	NoRoute
	ConnectionLost
	NameUnknown
)

// errorClass gives a kind's errnos, and its meaning in plain words. PEER stands for the other end of the call.
type errorClass struct {
	kind    ErrorKind
	meaning string
	errnos  []string
}

var errorKinds = []errorClass{
	{DiskError, "the disk or its file system returns I/O errors", []string{"input/output error", "i/o error"}},
	{DiskCorrupt, "the file system is corrupt", []string{"structure needs cleaning", "-fs error (device", "metadata corruption"}},
	{DiskFull, "there is no space left", []string{"no space left on device", "disk quota exceeded"}},
	{DiskReadOnly, "the file system is read-only", []string{"read-only file system"}},
	{SecurityDenial, "a security module denies the operation", []string{"apparmor=denied", "avc: denied"}},
	{SignalDenied, "the runtime may not signal the container, which points to an AppArmor or SELinux profile", []string{
		"signal init: permission denied", "kill: permission denied",
	}},
	{PermissionDenied, "permission is denied", []string{"permission denied", "operation not permitted"}},
	{MissingFile, "a file or device is missing", []string{"no such file or directory", "no such device"}},
	{MissingProgram, "a program is not installed", []string{"executable file not found", "command not found", "binary not installed"}},
	{WrongProgram, "a program is damaged, or was built for another system", []string{
		"exec format error", "error while loading shared libraries", "undefined symbol", "symbol lookup error",
	}},
	{Crashed, "a program crashes with a segmentation fault", []string{"signal: segmentation fault", "status=11/segv"}},
	{Killed, "a program is killed with SIGKILL, as by the OOM killer or after a timeout", []string{"code=killed, signal=kill"}},
	{Unsupported, "the kernel does not support the operation", []string{
		"operation not supported", "protocol not supported", "function not implemented", "address family not supported",
	}},
	{OutOfFiles, "a limit on open files is reached", []string{"too many open files"}},
	{OutOfMemory, "the kernel can't allocate memory", []string{"cannot allocate memory"}},
	{OutOfProcesses, "a limit on processes is reached, or a lock is held", []string{"resource temporarily unavailable"}},
	{AddressInUse, "another process holds the address", []string{"address already in use"}},
	{Busy, "something still uses the file, mount or device", []string{"device or resource busy", "text file busy"}},
	{CertificateUntrusted, "the certificate of PEER is signed by an unknown authority", []string{"signed by unknown authority"}},
	{CertificateExpired, "a certificate has expired, or a clock is wrong", []string{"certificate has expired", "tls: expired"}},
	{CertificateWrongName, "the certificate of PEER is for another name or address", []string{
		"x509: certificate is valid for", "x509: certificate is not valid for", "contain any ip sans",
	}},
	{HandshakeFailed, "the TLS handshake with PEER fails", []string{
		"remote error: tls:", "not look like a tls handshake", "gave http response to https client",
	}},
	{Unauthorized, "PEER rejects the credentials", []string{
		": unauthorized", "(unauthorized)", "401 unauthorized", "to provide credentials", "no basic auth credentials",
	}},
	{Timeout, "PEER does not answer in time", []string{
		"i/o timeout", "deadline exceeded", "timed out", "handshake timeout", "timeout exceeded", "timeout waiting",
		"did not receive a reply", "timeout expired",
	}},
	{Refused, "PEER is not listening", []string{"connection refused", "was refused", "actively refused"}},
	{NoRoute, "there is no route to PEER, or a firewall rejects it", []string{"no route to host", "network is unreachable"}},
	{ConnectionLost, "PEER drops the connection", []string{
		"connection reset by peer", "connection lost", "ttrpc: closed", "connection closed by user", "transport is closing", ": eof",
	}},
	{NameUnknown, "the name of PEER does not resolve", []string{"no such host", "server misbehaving", "failure in name resolution"}},
}

// Peer is the other end of a call that failed.
type Peer string

// The peers, as a sentence names them.
const (
	UnknownPeer   Peer = ""
	RuntimePeer   Peer = "the container runtime"
	ShimPeer      Peer = "the container's shim"
	APIServerPeer Peer = "the API server"
	EtcdPeer      Peer = "etcd"
	KubeletPeer   Peer = "kubelet"
	AgentPeer     Peer = "the network's plugin or agent"
	RegistryPeer  Peer = "the registry"
	SystemdPeer   Peer = "systemd (over D-Bus)"
	DNSPeer       Peer = "the DNS server"
	ProxyPeer     Peer = "the HTTP proxy"
	MetadataPeer  Peer = "the cloud's metadata service"
	WebhookPeer   Peer = "an admission webhook"
)

// peerClass lists the sockets, ports, paths and calls that belong to a peer.
type peerClass struct {
	peer    Peer
	objects []string
}

var peerObjects = []peerClass{
	{RuntimePeer, []string{
		"containerd.sock", "crio.sock", "docker.sock", "dockershim.sock", "cri-dockerd.sock", "from runtime service", "docker daemon",
		"for containerd", "for cri connection",
	}},
	{ShimPeer, []string{"ttrpc", "shim task", "containerd task", "/containerd/s/"}},
	{APIServerPeer, []string{":6443", ":16443", "/api/v1/", "/apis/", "/api?", "/version?", "apiserver", "api server", ":9345"}},
	{EtcdPeer, []string{":2379", ":2380", "etcdserver", "kine.sock", "etcd-endpoints", "for etcd"}},
	{KubeletPeer, []string{":10250", ":10248", "error dialing backend", "kubelet.sock"}},
	{AgentPeer, []string{"failed (add)", "failed (delete)", "cilium.sock", "cni.sock", "multus.sock", ":50051", ":6784", ":9099"}},
	{RegistryPeer, []string{"/v2/:", "/manifests/", "/blobs/", "pull image", "pulling image", "resolve reference", "container registry"}},
	{SystemdPeer, []string{"dbus", "org.freedesktop.", "for systemd", "/run/systemd/private"}},
	{DNSPeer, []string{":53:"}},
	{ProxyPeer, []string{"proxyconnect"}},
	{MetadataPeer, []string{"169.254.169.254", "ec2metadata", "ec2imds", "metadata.google.internal"}},
	{WebhookPeer, []string{"calling webhook"}},
}

// ErrorCause is the innermost error of a chain.
type ErrorCause struct {
	Kind ErrorKind
	Peer Peer
	// Text is the end of the chain, such as "open /var/lib/kubelet: input/output error".
	Text string
}

// foldedErrnos and foldedObjects join the lists of errorKinds and of peerObjects.
var (
	foldedErrnos  = phrase.Join(xslices.Map(errorKinds, func(e errorClass) phrase.List { return phrase.Compile(e.errnos...) })...)
	foldedObjects = phrase.Join(xslices.Map(peerObjects, func(p peerClass) phrase.List { return phrase.Compile(p.objects...) })...)
)

// ErrnoPhrases are those by which a line is known to have a classified error.
func ErrnoPhrases() []string {
	return xslices.FlatMap(errorKinds, func(e errorClass) []string { return e.errnos })
}

// Unwrap finds and classifies the innermost error. err should be free of a pod's own text.
func Unwrap(err string) ErrorCause {
	folded := phrase.Fold(err)
	errno, end := foldedErrnos.Last(folded)
	if end == 0 {
		return ErrorCause{Text: lastLinks(err)}
	}
	cause := ErrorCause{Kind: errorKinds[errno.List].kind, Text: lastLinks(err[:endOfLink(err, end)])}
	if cause.Kind == SecurityDenial {
		cause.Text = denialIn(err)
	}
	isSocket := bytes.Contains(folded[:end], []byte("dialunix"))
	if cause.Kind == MissingFile && isSocket {
		cause.Kind = Refused
	}
	if cause.Kind >= CertificateUntrusted {
		cause.Peer = peerIn(folded, end, cause.Kind)
	}
	return cause
}

// peerIn takes the object that is nearest before the errno, or else any after it.
func peerIn(folded []byte, errnoEnd int, kind ErrorKind) Peer {
	// A shim that passes on the error of the OCI runtime, or of its hook, has answered.
	if start := bytes.LastIndex(folded[:errnoEnd], []byte("ociruntime")); start >= 0 {
		folded, errnoEnd = folded[start:], errnoEnd-start
	}
	before := folded[:errnoEnd]
	if lookup := bytes.LastIndex(before, []byte("lookup")); kind == NameUnknown && lookup >= 0 {
		before = before[:lookup] // the DNS server did answer
	}
	// The API server passes on a webhook's error, whose URL can look like any other.
	if bytes.Contains(before, []byte("callingwebhook")) {
		return WebhookPeer
	}
	if peer := PeerNamed(before); peer != UnknownPeer || kind == NameUnknown {
		return peer
	}
	return PeerNamed(folded)
}

// PeerNamed returns the peer whose socket, port or path comes last in a text.
func PeerNamed(text phrase.Text) Peer {
	object, end := foldedObjects.Last(text)
	if end == 0 {
		return UnknownPeer
	}
	return peerObjects[object.List].peer
}

// endOfLink returns where in err the link ends that holds this many folded bytes.
func endOfLink(err string, folded int) int {
	at := phrase.Offset(err, folded)
	rest := err[at:]
	for _, end := range []string{": ", ") ", `"`, `\`, "\n", ", failed to"} {
		rest, _, _ = strings.Cut(rest, end)
	}
	return at + len(rest)
}

// lastLinks returns the end of a chain: enough links to name an operation and its object.
func lastLinks(err string) string {
	const enoughBytes, mostBytes = 60, 300
	links := slices.DeleteFunc(strings.Split(strings.ReplaceAll(err, `\"`, `"`), ": "), func(link string) bool {
		link = strings.Trim(link, `"\ ]`)
		return link == "" || link == "unknown" || link == "rpc error"
	})
	text := ""
	for _, link := range slices.Backward(links) {
		if len(text) >= enoughBytes || text != "" && len(text)+len(link) > mostBytes {
			break
		}
		if _, description, found := strings.Cut(link, " desc = "); found {
			link = description
		}
		text = strings.TrimSuffix(link+": "+text, ": ")
	}
	return strings.TrimSpace(strings.ReplaceAll(text, `\`, ""))
}

// denialIn keeps the fields of an audit record that say who was denied what.
func denialIn(record string) string {
	module, kept := "AppArmor", []string{}
	if _, rest, found := strings.Cut(record, "avc:"); found {
		_, rest, _ = strings.Cut(rest, "{")
		operation, _, _ := strings.Cut(rest, "}")
		module, kept = "SELinux", strings.Fields(operation)
	}
	for field := range strings.FieldsSeq(record) {
		key, _, _ := strings.Cut(field, "=")
		if slices.Contains([]string{"operation", "profile", "comm", "name", "path", "peer", "scontext", "tcontext"}, key) {
			kept = append(kept, field)
		}
	}
	return module + " denied " + strings.Join(kept, " ")
}

// IsUnreachable reports whether a call got no answer from its peer.
func (c ErrorCause) IsUnreachable() bool { return c.Kind >= Timeout }

// Explanation says what went wrong as a sentence. It is empty for an error of no known kind.
func (c ErrorCause) Explanation() string {
	class, found := xslices.Find(errorKinds, func(e errorClass) bool { return e.kind == c.Kind })
	switch {
	case !found:
		return ""
	case c.Kind == Timeout && c.Peer == UnknownPeer:
		return "Cause: an operation timed out."
	}
	return "Cause: " + strings.Replace(class.meaning, "PEER", cmp.Or(string(c.Peer), "the other end"), 1) + "."
}

// Explained returns an error, followed by the explanation of its innermost error if there is one.
func Explained(err string) string {
	if explanation := Unwrap(err).Explanation(); explanation != "" {
		return strings.TrimSuffix(err, ".") + ". " + explanation
	}
	return err
}
