package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"wasmflow/host/pipeline"
)

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name:  "schema",
		Usage: "print the JSON Schema of the pipeline file, for editors",
		Description: `wasmflow schema > pipeline.schema.json

With the YAML language server, start a pipeline with: # yaml-language-server: $schema=pipeline.schema.json`,
		Action: func(c *cli.Context) error {
			if c.NArg() > 0 {
				return usageError(c, errors.New("schema takes no arguments"), true)
			}
			_, err := c.App.Writer.Write(pipeline.Schema())
			return err
		},
	}
}
