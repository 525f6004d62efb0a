package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

type versionCommand struct{}

func (versionCommand) Run() error {
	_, err := fmt.Println("twinfeed", version(), runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	return err
}

// version is the tag, or the commit and its time, as the go command stamped it.
func version() string {
	build, _ := debug.ReadBuildInfo() // always there in a module
	return build.Main.Version
}
