package terminal

import (
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const kubectlAnnotation = "kubectl"

// AddKubectlFlags adds flags that the help lists apart, after the command's own.
func AddKubectlFlags(flags, kubectl *pflag.FlagSet) {
	kubectl.VisitAll(func(flag *pflag.Flag) { flag.Annotations = map[string][]string{kubectlAnnotation: nil} })
	flags.AddFlagSet(kubectl)
}

// SplitHelp makes the help of a command and its subcommands list kubectl's flags separately.
func SplitHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("flagSections", func(flags *pflag.FlagSet) string {
		var own, kubectl pflag.FlagSet
		flags.VisitAll(func(flag *pflag.Flag) {
			if _, marked := flag.Annotations[kubectlAnnotation]; marked {
				kubectl.AddFlag(flag)
			} else {
				own.AddFlag(flag)
			}
		})
		if !kubectl.HasFlags() {
			return own.FlagUsages()
		}
		return own.FlagUsages() + "\nFlags for the management cluster, as for kubectl:\n" + kubectl.FlagUsages()
	})
	root.SetUsageTemplate(strings.Replace(root.UsageTemplate(), ".LocalFlags.FlagUsages", "flagSections .LocalFlags", 1))
}

// CompleteFlag registers fixed values as the shell completions of a flag.
func CompleteFlag(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
