package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodewhy/nodewhy/checks"
	"github.com/nodewhy/nodewhy/cli/internal/runbook"
	"github.com/nodewhy/nodewhy/cli/internal/terminal"
)

func newReasons(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "reasons [REASON | WORD...]",
		Short: "List every reason, or explain a reason, an alert, or a status such as NotReady",
		Example: `  nodewhy reasons RuntimeDown
  nodewhy reasons ContainerCreating
  nodewhy reasons no space left`,
		Args: cobra.ArbitraryArgs,
		ValidArgsFunction: func(_ *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
			for _, reason := range checks.Default().Reasons() {
				names = append(names, string(reason.Code))
			}
			for _, topic := range runbook.Topics(nil) {
				names = append(names, topic.Name)
			}
			return startingWith(typed, names), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := g.config()
			if err != nil {
				return err
			}
			runbooks := runbook.All(config.Catalogue)
			var result runbook.Answer = runbook.List{Version: 1, Reasons: runbooks}
			if len(args) > 0 {
				if result, err = runbook.Lookup(runbooks, strings.Join(args, " ")); err != nil {
					return err
				}
			}
			return printResult(cmd, g, result, func(p *terminal.Printer) { p.Line("%s", strings.TrimSuffix(result.Text(), "\n")) })
		},
	}
}
