package main

import (
	"context"
	"errors"
)

func (b *bench) recovery(context.Context) error { return errors.ErrUnsupported }
