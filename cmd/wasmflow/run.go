package main

import (
	"fmt"
	"runtime"

	"github.com/urfave/cli/v2"

	"wasmflow/host/limits"
	"wasmflow/host/runner"
)

// runExtras each add their flags to `run`, and their services to its settings.
var runExtras []func(*runner.RunSettings) []cli.Flag

func runCommand() *cli.Command {
	var s runner.RunSettings
	command := &cli.Command{
		Name:      "run",
		Usage:     "run a pipeline",
		ArgsUsage: "PIPELINE",
		Description: `Results go to the sinks or to standard output, and all else to standard error.

   wasmflow run clicks.yaml
   wasmflow run --nats nats://localhost:4222 --once clicks.yaml

Exit status: 0 done or stopped, 1 failed, 2 wrong call or pipeline, 3 ended but needs a look.`,
		Flags: append(pipelineFlags(&s.Settings),
			&cli.StringFlag{Name: "listen", Usage: "the embedded server's `ADDR`", Value: "127.0.0.1:4222", Destination: &s.Server.Listen},
			&cli.IntFlag{Name: "parallelism", Usage: "run each step on `N` threads", DefaultText: "every core",
				Value: min(runtime.GOMAXPROCS(0), limits.Parallelism), Destination: &s.Parallelism},
			&cli.BoolFlag{Name: "once", Usage: "read what the streams hold now, checkpoint, and stop with open windows kept", Destination: &s.Once},
			&cli.BoolFlag{Name: "fresh", Usage: "forget the checkpoint", Destination: &s.Fresh},
			resetFlag(),
			&cli.BoolFlag{Name: "shared", Usage: "be one of several workers of this pipeline on one NATS system", Destination: &s.Shared},
			&cli.BoolFlag{Name: "skip-lost", Usage: "go on although a stream has lost unread input or stored results", Destination: &s.SkipLost},
		),
		Action: func(c *cli.Context) error {
			if err := complete(c, &s.Settings); err != nil {
				return err
			}
			if s.Parallelism < 1 || s.Parallelism > limits.Parallelism {
				return usageError(c, fmt.Errorf("--parallelism takes a number from 1 to %d", limits.Parallelism), true)
			}
			s.Reset = c.StringSlice("reset")
			if s.Instead != nil {
				return s.Instead(untilSignal(c), s)
			}
			return runner.Run(c.Context, s, untilSignal(c).Done())
		},
	}
	for _, extra := range runExtras {
		command.Flags = append(command.Flags, extra(&s)...)
	}
	return command
}

func resetFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "reset", Usage: "drop the state of `STEP`, so that an edit which it cannot follow may go ahead"}
}
