package main

import "errors"

type topCommand struct{}

func (topCommand) Run() error { return errors.ErrUnsupported }
