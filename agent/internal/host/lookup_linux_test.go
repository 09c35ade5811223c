package host

import (
	"os"
	"path/filepath"
	"testing"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// The kernel's lookup is only a shortcut, so it must give what resolving each element gives.
func TestTheKernelsLookupAgreesWithSecureJoin(t *testing.T) {
	dir := t.TempDir()
	at := func(path string) string { return filepath.Join(dir, path) }
	must(t, os.MkdirAll(at("run/deep"), 0o755), os.WriteFile(at("run/file"), []byte("inside"), 0o600),
		os.Symlink("/run", at("absolute")), os.Symlink("run/deep", at("relative")), os.Symlink("../../../../run", at("up")),
		os.Symlink("/etc/passwd", at("dangling")))
	kept, err := New(dir)
	must(t, err)
	for _, root := range []*Root{kept, Tree(dir)} {
		for _, path := range []string{
			"/", "/run/file", "run/file", "/run/file/", "/run/file/below", "/missing", "/missing/../run/file", "/../run/file",
			"/absolute/file", "/absolute/missing", "/relative/../file", "/up/file", "/dangling", "/dangling/below",
		} {
			want, err := securejoin.SecureJoin(dir, path)
			must(t, err)
			if got, err := root.Resolve(path); got != want || err != nil {
				t.Errorf("%s resolves to %s (%v), want %s", path, got, err, want)
			}
			wantInfo, wantErr := os.Stat(want)
			if got, err := root.Stat(path); !SameVersion(got, wantInfo) || IsAbsent(err) != IsAbsent(wantErr) {
				t.Errorf("the stat of %s is %v (%v), want %v (%v)", path, got, err, wantInfo, wantErr)
			}
			wantText, wantErr := os.ReadFile(want)
			if got, err := root.ReadFile(path); string(got) != string(wantText) || (err == nil) != (wantErr == nil) {
				t.Errorf("%s holds %q (%v), want %q (%v)", path, got, err, wantText, wantErr)
			}
		}
	}
}
