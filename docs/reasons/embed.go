// Package reasons embeds the runbooks, so that the pages which alerts link to are also the ones that nodewhy prints.
// After you edit a summary or a fix, run `make generate`.
package reasons

import "embed"

// Pages has one file for each reason, named REASON.md.
//
//go:embed *.md
var Pages embed.FS
