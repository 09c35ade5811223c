package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/internal/testkit"
)

var (
	fencedBlock  = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan     = regexp.MustCompile("`([^`\n]+)`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^a-z0-9 _-]`)
	shellWord    = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	// nodewhyCall matches the program where a command can start, and not as in `helm install nodewhy`.
	nodewhyCall = regexp.MustCompile(`(?:^|[|&;] |sudo |kubectl |-- |go run )(?:\S*/)?nodewhy(?:-agent)? `)
)

// notCommands only look like command lines: one has a placeholder, and one is the history file's first line.
var notCommands = []string{"nodewhy COMMAND --help", "nodewhy history 1"}

// manualPages returns the path of every page that users read.
func manualPages(t *testing.T) []string {
	pages := []string{"../README.md"}
	for _, dir := range []string{"../docs", "../deploy"} {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == ".md" {
				pages = append(pages, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return pages
}

func prose(page string) string { return fencedBlock.ReplaceAllString(page, "") }

// anchors returns the fragments that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	for _, title := range heading.FindAllStringSubmatch(prose(page), -1) {
		names = append(names, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return names
}

func TestTheManualsLinksResolve(t *testing.T) {
	for _, page := range manualPages(t) {
		for _, link := range markdownLink.FindAllStringSubmatch(prose(testkit.Read(t, page)), -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			file, anchor, hasAnchor := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link[1])
			} else if hasAnchor && !slices.Contains(anchors(testkit.Read(t, target)), anchor) {
				t.Errorf("%s links to %s, but that page has no such heading", page, link[1])
			}
		}
	}
}

// nodewhyCalls returns the arguments of each call of nodewhy in a line of shell.
func nodewhyCalls(line string) (calls [][]string) {
	line = strings.TrimSpace(line)
	for _, call := range nodewhyCall.FindAllStringIndex(line, -1) {
		words := shellWord.FindAllString(line[call[1]:], -1)
		if end := slices.IndexFunc(words, func(word string) bool { return strings.ContainsAny(word[:1], "|&;<>#") }); end >= 0 {
			words = words[:end]
		}
		calls = append(calls, Args(append([]string{pluginPrefix + "nodewhy"}, words...)))
	}
	return calls
}

// findCommand returns a command with all its flags, and the arguments that are left for it.
func findCommand(args []string) (*cobra.Command, []string, error) {
	root := newRoot()
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	cmd, rest, err := root.Find(args)
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	return cmd, rest, err
}

// parseCall returns the error with which nodewhy would refuse a whole command line, without running it.
func parseCall(args []string) error {
	cmd, rest, err := findCommand(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

// parseMention is parseCall for a sentence, which may leave out arguments and flags' values.
func parseMention(args []string) error {
	cmd, rest, err := findCommand(args)
	if err != nil {
		return err
	}
	for _, word := range rest {
		name, _, _ := strings.Cut(word, "=")
		if err := cmd.ParseFlags([]string{name, "value"}); err != nil && strings.HasPrefix(err.Error(), "unknown") {
			return err
		}
	}
	return nil
}

func TestTheManualsCommandsParse(t *testing.T) {
	parsed := 0
	try := func(page, line string, parse func([]string) error) {
		for _, args := range nodewhyCalls(line) {
			parsed++
			if err := parse(args); err != nil {
				t.Errorf("%s: %s: %v", page, line, err)
			}
		}
	}
	for _, page := range manualPages(t) {
		text := testkit.Read(t, page)
		for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
			for line := range strings.SplitSeq(strings.ReplaceAll(block[2], "\\\n", ""), "\n") {
				if typed, hasPrompt := strings.CutPrefix(line, "$ "); hasPrompt || block[1] == "sh" {
					try(page, typed, parseCall)
				}
			}
		}
		for _, span := range codeSpan.FindAllStringSubmatch(prose(text), -1) {
			line := span[1]
			// A sentence may also leave out the program, as in `check -v`.
			if name, _, hasFlag := strings.Cut(line, " -"); hasFlag && !strings.Contains(name, " ") {
				if _, _, err := findCommand([]string{name}); err == nil {
					line = "nodewhy " + line
				}
			}
			if !slices.Contains(notCommands, line) {
				try(page, line, parseMention)
			}
		}
	}
	if parsed < 50 {
		t.Errorf("only %d command lines were found in the manual", parsed)
	}
}

func TestTheReferenceHasEveryCommandAndOnlyRealFlags(t *testing.T) {
	reference := testkit.Read(t, "../docs/commands.md")
	var flags strings.Builder
	for _, cmd := range newRoot().Commands() {
		if !cmd.Hidden && !regexp.MustCompile("(`|nodewhy )"+cmd.Name()+`\b`).MatchString(reference) {
			t.Errorf("docs/commands.md lacks the command %s", cmd.Name())
		}
		flags.WriteString(cmd.LocalFlags().FlagUsages() + cmd.InheritedFlags().FlagUsages())
	}
	for _, cell := range regexp.MustCompile("(?m)^\\| `-[^|]*").FindAllString(reference, -1) {
		for _, flag := range regexp.MustCompile(`--[\w.-]+`).FindAllString(cell, -1) {
			if !strings.Contains(flags.String(), flag+" ") {
				t.Errorf("docs/commands.md describes %s, which no command has", flag)
			}
		}
	}
}
