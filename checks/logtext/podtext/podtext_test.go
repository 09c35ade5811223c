package podtext

import "testing"

func TestWhatIsMatchedAndWhatIsShown(t *testing.T) {
	for _, c := range []struct{ text, own, shown string }{
		{
			`"Failed to execute PostStartHook" err="command 'login s3cret' exited with 1: "`,
			`"Failed to execute PostStartHook`, `"Failed to execute PostStartHook [redacted]`,
		},
		{
			`container process: exec: "s3cret": stat s3cret: no such file or directory: unknown`,
			"container process: exec: #: no such file or directory", "container process: exec: [redacted]: no such file or directory",
		},
		{
			`"CreatePodSandbox for pod failed" err="failed to init selinux options s3cret: input/output error" pod="shop/web"`,
			`"CreatePodSandbox for pod failed" err="failed to init selinux options`,
			`"CreatePodSandbox for pod failed" err="failed to init selinux options [redacted]: input/output error" pod="shop/web"`,
		},
		{
			`Readiness probe failed: Get "http://10.0.0.1:80/s3cret": dial tcp 10.0.0.1:80: connect: connection refused`,
			"Readiness probe failed:", "Readiness probe failed: [redacted]: dial tcp 10.0.0.1:80: connection refused",
		},
		{
			"container &Container{Args:[s3cret],} start failed in pod web_shop(1f): ErrImagePull: EOF",
			"container [redacted] start failed in pod #(1f): ErrImagePull: EOF", "container [redacted] start failed in pod web_shop(1f): ErrImagePull: EOF",
		},
	} {
		text := Read(c.text)
		if text.Own() != c.own || text.Shown() != c.shown {
			t.Errorf("got\n%s\n%s\nwant\n%s\n%s", text.Own(), text.Shown(), c.own, c.shown)
		}
		if again := Read(c.shown).Shown(); again != c.shown {
			t.Errorf("a second pass changes %q to %q", c.shown, again)
		}
	}
}

func TestTheNodesOwnErrorsStayWhole(t *testing.T) {
	for _, text := range []string{
		`failed to setup network for sandbox "1f": plugin type="bridge" failed (add): open /proc/sys/net/ipv4/ip_forward: read-only file system`,
		`failed to create containerd task: exec: "runc": executable file not found in $PATH`,
		"can't set sysctl net/ipv4/conf/all/route_localnet to 1: open /proc/sys/net/ipv4/conf/all/route_localnet: permission denied",
		"failed to create containerd container: inotify_add_watch /var/lib/containerd: input/output error",
	} {
		if got := Read(text); got.Own() != text || got.Shown() != text {
			t.Errorf("%q became %q and %q", text, got.Own(), got.Shown())
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(`"CreatePodSandbox for pod failed" err="plugin type=\"a b\": selinux label é" pod="a/b"`)
	f.Fuzz(func(t *testing.T, line string) {
		text := Read(line)
		if len(text.Vouched()) > len(text.Own()) || text.Field == NoField && text.Own() != text.Nameless() || text.Shown() == "" && line != "" {
			t.Errorf("the views of %q disagree: %+v", line, text)
		}
	})
}
