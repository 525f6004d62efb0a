package main

import (
	"io"

	"github.com/twinfeed/twinfeed/feed/outfile"
	"github.com/twinfeed/twinfeed/publish/client"
	"github.com/twinfeed/twinfeed/publish/export"
)

type ringFlag struct {
	Ring string `required:"" placeholder:"NAME" help:"The ring: a name under /dev/shm, or a path."`
}

type ringSelection struct {
	ringFlag
	Symbols []string `arg:"" optional:"" name:"symbol" help:"SYMBOL or SYMBOL@channel (default all)."`
}

type booksCommand struct{ ringSelection }

func (c *booksCommand) Run() error {
	reader, err := client.Attach(c.Ring, client.Options{Symbols: c.Symbols, Unawaited: true})
	if err != nil {
		return err
	}
	defer reader.Close()
	books, lacking := export.BooksOf(reader, c.Symbols)
	if len(books) > 0 || lacking == nil {
		if err := outfile.Write(outfile.Stdout, func(w io.Writer) error { return export.WriteBooks(w, books) }); err != nil {
			return err
		}
	}
	return lacking
}
