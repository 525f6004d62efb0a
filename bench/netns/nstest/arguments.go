package nstest

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// inheritedFlags are the testing package's flags that mean the same in the
// child. The others would repeat the test or overwrite the parent's files.
var inheritedFlags = []string{"test.failfast", "test.fullpath", "test.gocoverdir", "test.parallel", "test.short", "test.skip"}

// childArguments makes the test binary run t alone, as this process was asked to.
func childArguments(t *testing.T) []string {
	pattern := "^" + regexp.QuoteMeta(t.Name()) + "$"
	if _, subtests, found := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); found {
		pattern += "/" + subtests
	}
	arguments := []string{"-test.v", "-test.run=" + pattern}
	if deadline, ok := t.Deadline(); ok {
		// The child times out first, as its stacks are the ones worth reading.
		arguments = append(arguments, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") || slices.Contains(inheritedFlags, f.Name) {
			arguments = append(arguments, "-"+f.Name+"="+f.Value.String())
		}
	})
	return arguments
}
