package main

import (
	"github.com/urfave/cli/v2"

	"wasmflow/host/runner"
)

func init() {
	runExtras = append(runExtras, func(s *runner.RunSettings) []cli.Flag {
		s.Services = append(s.Services, runner.ServeControl)
		return nil
	})
}
