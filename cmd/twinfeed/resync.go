package main

import "errors"

type resyncCommand struct{}

func (resyncCommand) Run() error { return errors.ErrUnsupported }
