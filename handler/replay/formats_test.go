package replay_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/twinfeed/twinfeed/bench/need"
	"github.com/twinfeed/twinfeed/handler/replay"
	"github.com/twinfeed/twinfeed/publish/export"
)

const depthLevels = 3

// exportAll returns the named tables, or all, in the format of an extension.
func exportAll(t *testing.T, input, extension string, names ...string) map[string]*bytes.Buffer {
	tables := map[string]*bytes.Buffer{}
	output := func(name string) export.Output {
		if len(names) > 0 && !slices.Contains(names, name) {
			return export.Output{}
		}
		tables[name] = &bytes.Buffer{}
		return export.Output{Writer: tables[name], Format: must(export.FormatOf(extension))(t)}
	}
	r := must(replay.Open(t.Context(), replay.Options{Files: []string{input}, Exports: export.Options{
		Trades: output("trades"), Quotes: output("quotes"), Depth: output("depth"), Candles: output("candles"),
		DepthLevels: depthLevels, Interval: time.Minute,
	}}))(t)
	defer r.Close()
	must(0, r.Run(t.Context()))(t)
	if books := output("books"); books.Writer != nil {
		must(0, books.WriteBooks(r.Books()))(t)
	}
	return tables
}

// The readers return a table as its CSV would have it, with the header.

func readCSV(t *testing.T, file []byte) [][]string {
	return must(csv.NewReader(bytes.NewReader(file)).ReadAll())(t)
}

func readJSONLines(t *testing.T, file []byte, header []string) [][]string {
	table := [][]string{header}
	for line := range bytes.Lines(file) {
		var object map[string]any
		must(0, json.Unmarshal(line, &object))(t)
		var row []string
		for _, name := range header {
			if value, has := object[name]; has && value == nil {
				row = append(row, "")
			} else {
				row = append(row, fmt.Sprint(value))
			}
		}
		table = append(table, row)
	}
	return table
}

func plain(number *big.Rat) string {
	return strings.TrimSuffix(strings.TrimRight(number.FloatString(40), "0"), ".")
}

func parquetText(column parquet.Field, value parquet.Value) string {
	if value.IsNull() {
		return ""
	}
	if value.Kind() != parquet.FixedLenByteArray {
		return value.String()
	}
	number := new(big.Int).SetBytes(value.ByteArray())
	if number.Bit(127) == 1 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), 128))
	}
	decimals := column.Type().LogicalType().Value.(*format.DecimalType).Scale
	return plain(new(big.Rat).SetFrac(number, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimals)), nil)))
}

func readParquet(t *testing.T, file []byte) [][]string {
	reader, table := parquet.NewReader(bytes.NewReader(file)), [][]string{nil}
	columns := reader.Schema().Fields()
	for _, column := range columns {
		table[0] = append(table[0], column.Name())
	}
	for values := make([]parquet.Row, 1); ; {
		n, err := reader.ReadRows(values)
		if n == 0 && errors.Is(err, io.EOF) {
			return table
		} else if n == 0 {
			t.Fatal(err)
		}
		var row []string
		for i, value := range values[0] {
			row = append(row, parquetText(columns[i], value))
		}
		table = append(table, row)
	}
}

func wantSameRows[Row any](t *testing.T, what string, got, want []Row) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if fmt.Sprint(got[i]) != fmt.Sprint(want[i]) {
			t.Fatalf("%s, row %d:\n got %v\nwant %v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
}

func TestTheFormatsHoldTheSameRows(t *testing.T) {
	eachMarket(t, func(t *testing.T, m *modelled) {
		lines, columns := exportAll(t, m.path, ".jsonl"), exportAll(t, m.path, ".parquet")
		for name, file := range exportAll(t, m.path, ".csv") {
			want := readCSV(t, file.Bytes())
			wantSameRows(t, name+".jsonl", readJSONLines(t, lines[name].Bytes(), want[0]), want)
			wantSameRows(t, name+".parquet", readParquet(t, columns[name].Bytes()), want)
		}
	})
}

func TestDuckDBReadsEveryFormatAsItIs(t *testing.T) {
	duckdb := need.Tool(t, "duckdb")
	m := modelMDP(t)
	var queries, want strings.Builder
	texts := exportAll(t, m.path, ".csv")
	for _, extension := range []string{".csv", ".jsonl", ".parquet", ".csv.gz", ".jsonl.zst"} {
		tables := exportAll(t, m.path, extension)
		for _, name := range slices.Sorted(maps.Keys(tables)) {
			table := readCSV(t, texts[name].Bytes())
			const priceAt = 3 // a price or a size in every table
			sum := new(big.Rat)
			for _, row := range table[1:] {
				if number, ok := new(big.Rat).SetString(row[priceAt]); ok {
					sum.Add(sum, number)
				}
			}
			decimals := 18
			if strings.HasPrefix(extension, ".csv") { // where it guesses floats
				decimals = 9
			}
			fmt.Fprintf(&want, "%d,%s\n", len(table)-1, sum.FloatString(decimals))
			fmt.Fprintf(&queries, "select count(*), sum(%s::decimal(38,%d)) from '%s';\n", table[0][priceAt], decimals, store(t, name+extension, tables[name].Bytes()))
		}
	}
	got, err := exec.CommandContext(t.Context(), duckdb, "-csv", "-noheader", "-c", "set autoinstall_known_extensions = false;"+queries.String()).CombinedOutput()
	if err != nil || string(got) != want.String() {
		t.Errorf("%v, got\n%swant\n%s", err, got, &want)
	}
}
