package sim

import (
	"strings"
	"testing"
)

func TestBooksCSV(t *testing.T) {
	var upper, lower Book
	upper.Change(false, 286_670_000_000, 100, 1)
	upper.Change(true, 100_000, 5, 1)
	upper.Change(true, 120*Dollar, 7, 1)
	upper.Levels() // a sorted copy must not outlive the next change
	upper.Change(true, 120*Dollar, 3, 1)
	upper.Change(false, 200*Dollar, 9, 1)
	upper.Change(false, 200*Dollar, -9, -1)
	lower.Change(true, -Dollar/2, 1, 1)

	var got strings.Builder
	if err := WriteBooks(&got, map[string]*Book{"a": &lower, "Z": &upper, "EMPTY": {}}); err != nil {
		t.Fatal(err)
	}
	const want = `symbol,state,side,price,size,orders
Z,live,bid,120,10,2
Z,live,bid,0.0001,5,1
Z,live,ask,286.67,100,1
a,live,bid,-0.5,1,1
`
	if got.String() != want {
		t.Errorf("got\n%swant\n%s", &got, want)
	}
}
