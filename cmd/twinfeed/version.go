package main

import "errors"

type versionCommand struct{}

func (versionCommand) Run() error { return errors.ErrUnsupported }
