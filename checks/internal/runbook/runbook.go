// Package runbook parses the pages in docs/reasons.
package runbook

import (
	"strings"

	"github.com/nodewhy/nodewhy/checks/finding"
	"github.com/nodewhy/nodewhy/checks/xslices"
	"github.com/nodewhy/nodewhy/docs/reasons"
)

// Brief is the part of a runbook that a report needs.
type Brief struct {
	Code    finding.Code
	Summary string
	// Fix has prose and commands. The commands are indented.
	Fix string
}

// BriefOf returns the brief of a built-in reason. It reads generated code, so that the linker can leave the pages
// themselves out of the agent.
func BriefOf(code finding.Code) (Brief, bool) {
	return xslices.Find(briefs, func(brief Brief) bool { return brief.Code == code })
}

// Page is a reason's runbook as plain text, with one paragraph, list item or command on each line.
type Page struct {
	Brief
	finding.Runbook
}

// Read returns the page of a built-in reason. A reason from the config file has none.
func Read(code finding.Code) (page Page, found bool) {
	data, err := reasons.Pages.ReadFile(string(code) + ".md")
	if err != nil {
		return Page{}, false
	}
	page.Code, page.Reboot = code, "Yes." // a page leaves that question out if this is the answer
	sections := map[string]*string{
		"# " + string(code):                  &page.Summary,
		"What it means":                      &page.Explanation,
		"Start here":                         &page.Confirm,
		"Fix":                                &page.Fix,
		"Does the fix disrupt running pods?": &page.Disruption,
		"Does the fix survive a reboot?":     &page.Reboot,
		"Would replacing the node help?":     &page.Replace,
		"What looks like it":                 &page.LookAlike,
	}
	for section := range strings.SplitSeq(string(data), "\n## ") {
		heading, body, _ := strings.Cut(section, "\n")
		if field, known := sections[strings.TrimSpace(heading)]; known {
			*field = plainText(body)
		}
	}
	page.Confirm = strings.TrimSpace(strings.ReplaceAll(page.Confirm, "\n  ", "\n"))
	return page, true
}

// plainText joins the lines of each paragraph, and indents those of each fenced block.
func plainText(markdown string) string {
	var out strings.Builder
	inFence, inParagraph := false, false
	for line := range strings.Lines(markdown) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "```"):
			inFence, inParagraph = !inFence, false
		case line == "":
			inParagraph = false
		case inFence:
			out.WriteString("\n  " + line)
		case inParagraph && !strings.HasPrefix(line, "- "):
			out.WriteString(" " + line)
		default:
			out.WriteString("\n" + line)
			inParagraph = true
		}
	}
	return strings.TrimPrefix(out.String(), "\n")
}
