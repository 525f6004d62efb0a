package wide

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

// small writes a case of ITCH with few messages.
func small(t *testing.T, c Case) (*Input, []byte) {
	t.Helper()
	bend := c.bend
	c.bend = func(in *Input) {
		bend(in)
		in.Options.Messages, in.Options.Symbols, in.Options.LiveOrders = 10_000, 32, 1000
	}
	in, err := Feeds()[0].Write(t.Context(), c, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(in.Files[0])
	if err != nil {
		t.Fatal(err)
	}
	return in, data
}

func TestEachCaseRepeatsAndDiffersFromTheOthers(t *testing.T) {
	seen := map[string]string{}
	for _, c := range Feeds()[0].Cases() {
		if c.Name == "long" || c.Short { // they differ in size alone
			continue
		}
		_, first := small(t, c)
		if _, again := small(t, c); !bytes.Equal(first, again) {
			t.Errorf("%s differs from one run to the next", c.Name)
		}
		if other, found := seen[string(first)]; found {
			t.Errorf("%s is the same as %s", c.Name, other)
		}
		seen[string(first)] = c.Name
	}
}

func TestCheckRefusesAFailedReplay(t *testing.T) {
	in, _ := small(t, cases()[0])
	const good = `{"messages":7,"channels":[{"state":"live","inconsistent":0}]}`
	books := in.books.String()
	if messages, err := in.Check([]byte(good), []byte(books)); messages != 7 || err != nil {
		t.Fatalf("a good replay gave %d, %v", messages, err)
	}
	for name, bad := range map[string][2]string{
		"stale":        {strings.Replace(good, "live", "stale", 1), books},
		"inconsistent": {strings.Replace(good, ":0", ":1", 1), books},
		"no channel":   {`{}`, books},
		"a wrong size": {good, strings.Replace(books, ",100,", ",101,", 1)},
	} {
		if _, err := in.Check([]byte(bad[0]), []byte(bad[1])); err == nil {
			t.Errorf("%s passed", name)
		}
	}
}
