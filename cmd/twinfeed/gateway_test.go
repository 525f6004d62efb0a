package main

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// answers LOG PATH PATTERN asks the gateway that writes a log until its answer matches, and prints the match.
func answers(ts *testscript.TestScript, _ bool, args []string) {
	serving, want := regexp.MustCompile(`msg=serving url=(\S+) `), regexp.MustCompile(args[2])
	var body []byte
	for deadline := time.Now().Add(patience); !want.Match(body); time.Sleep(20 * time.Millisecond) {
		log, _ := os.ReadFile(ts.MkAbs(args[0])) // it may not be there yet
		if time.Now().After(deadline) {
			ts.Fatalf("the last answer is %s, and the log has %s", body, log)
		}
		if url := serving.FindSubmatch(log); url != nil {
			response, err := http.Get(string(url[1]) + args[1]) //nolint:noctx // a script has none
			ts.Check(err)
			body, err = io.ReadAll(response.Body)
			ts.Check(err)
			ts.Check(response.Body.Close())
		}
	}
	_, err := ts.Stdout().Write(want.Find(body))
	ts.Check(err)
}
