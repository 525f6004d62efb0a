package feed

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestPriceIsItsShortestPlainDecimal(t *testing.T) {
	for price, want := range map[Price]string{
		NoPrice: "", 0: "0", 1: "0.000000001", -1: "-0.000000001", 170: "0.00000017", 100 * One: "100",
		-37_630_000_000: "-37.63", 429_496_729_500_000: "429496.7295", 10*One + One/2: "10.5",
		math.MaxInt64: "9223372036.854775807", -math.MaxInt64: "-9223372036.854775807",
	} {
		if got := string(price.Append([]byte("00"))); got != "00"+want || price.String() != want {
			t.Errorf("%d: appended %q, want %q", int64(price), got, want)
		}
	}
}

func TestPriceTextIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 10_000 {
		price := int64(random.Uint64()) >> (1 + random.IntN(63))
		price -= price % int64(math.Pow10(random.IntN(12)))
		want := strings.TrimSuffix(strings.TrimRight(big.NewRat(price, int64(One)).FloatString(9), "0"), ".")
		if got := Price(price).String(); got != want {
			t.Fatalf("%d: got %q, want %q", price, got, want)
		}
	}
}
