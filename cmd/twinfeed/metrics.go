package main

import "errors"

type metricsCommand struct{}

func (metricsCommand) Run() error { return errors.ErrUnsupported }
