package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// flagsFirst moves a command's flags before its arguments. People write them on either side, but the parser stops
// looking at the first argument.
func flagsFirst(app *cli.App, args []string) []string {
	command, start := &cli.Command{Subcommands: app.Commands}, 1
	for start < len(args) && command.Command(args[start]) != nil {
		command, start = command.Command(args[start]), start+1
	}
	if len(command.Subcommands) > 0 || slices.Contains(args, "--generate-bash-completion") {
		return args
	}
	flags, rest := slices.Clone(args[:start]), []string{"--"}
	for i := start; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			return slices.Concat(flags, rest, args[i+1:])
		case arg == "--help" || arg == "-h": // The parser would take a file for a topic of help.
			return append(flags[:start], arg)
		case len(arg) < 2 || arg[0] != '-':
			rest = append(rest, arg)
		case !takesValue(command, strings.TrimLeft(arg, "-")):
			flags = append(flags, arg)
		case i+1 == len(args):
			return append(flags, arg) // The parser will say that its value is missing.
		default:
			flags, i = append(flags, arg, args[i+1]), i+1
		}
	}
	return append(flags, rest...)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

// onlyArgument returns the one argument that a command takes.
func onlyArgument(c *cli.Context) (string, error) {
	if c.NArg() != 1 {
		return "", usageError(c, fmt.Errorf("%s takes one %s, not %d", c.Command.Name, c.Command.ArgsUsage, c.NArg()), true)
	}
	return c.Args().First(), nil
}
