package main

import (
	"context"
	"errors"
)

func (b *bench) relays(context.Context) error { return errors.ErrUnsupported }
