package main

import (
	"fmt"

	"github.com/urfave/cli/v2"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print the script that completes commands and flags in bash, zsh or fish",
		ArgsUsage: "SHELL",
		Description: `Add the line for your shell to its start-up file:

   eval "$(wasmflow completion bash)"
   eval "$(wasmflow completion zsh)"
   wasmflow completion fish | source`,
		Action: func(c *cli.Context) error {
			shell, err := onlyArgument(c)
			if err != nil {
				return err
			}
			script, known := completionScripts[shell]
			if !known {
				return usageError(c, fmt.Errorf("completion takes bash, zsh or fish, not %q", shell), true)
			}
			_, err = fmt.Fprint(c.App.Writer, script)
			return err
		},
		BashComplete: func(c *cli.Context) { fmt.Fprint(c.App.Writer, "bash\nzsh\nfish\n") },
	}
}

// The scripts ask the program for commands and flags, and leave all else to the shell's completion of file names. They
// pass on only the leading words that may be commands, since after a -- the parser would run the command for real.
var completionScripts = map[string]string{
	"bash": `_wasmflow() {
	local word current=${COMP_WORDS[COMP_CWORD]} asked=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == -* ]] && break
		asked+=("$word")
	done
	[[ $current == -* ]] && asked+=(-)
	COMPREPLY=($(compgen -W "$(SHELL=bash "$1" "${asked[@]}" --generate-bash-completion 2>/dev/null)" -- "$current"))
}
complete -o default -F _wasmflow wasmflow
`,
	"zsh": `#compdef wasmflow
_wasmflow() {
	local word
	local -a asked offers
	for word in "${(@)words[2,CURRENT-1]}"; do
		[[ $word == -* ]] && break
		asked+=("$word")
	done
	[[ $words[CURRENT] == -* ]] && asked+=(-)
	offers=(${(f)"$(SHELL=zsh $words[1] $asked --generate-bash-completion 2>/dev/null)"})
	_describe wasmflow offers || _files
}
compdef _wasmflow wasmflow
`,
	"fish": `function __wasmflow_offers
	set -l words (commandline -opc)
	set -l asked
	for word in $words[2..-1]
		string match -q -- '-*' $word; and break
		set -a asked $word
	end
	string match -q -- '-*' (commandline -ct); and set -a asked -
	env SHELL=fish $words[1] $asked --generate-bash-completion 2>/dev/null
end
complete -c wasmflow -a '(__wasmflow_offers)'
`,
}
