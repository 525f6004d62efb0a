package scripts

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/twinfeed/twinfeed/bench/need"
)

// TestTuneHost gives the script only a made-up root, and a made-up ethtool.
func TestTuneHost(t *testing.T) {
	need.Tool(t, "bash")
	script, err := filepath.Abs("tune-host.sh")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TUNE", script)
			env.Setenv("PATH", filepath.Join(env.WorkDir, "bin")+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
	})
}
