package capture_test

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/twinfeed/twinfeed/feed/capture"
)

func TestMergeTakesTheEarliestHeadEachTime(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		queues := make([][]capture.Datagram, 1+random.IntN(7))
		var contents [][]byte
		for file := range queues {
			var records []record
			timeNs := startNs + random.Int64N(50)*1000
			for range random.IntN(60) {
				timeNs += (random.Int64N(5) - 1) * 1000 // ties, and clocks that step back
				payload := noise(random.Uint64(), 8)
				records = append(records, record{timeNs: timeNs, data: udpFrame(payload)})
				queues[file] = append(queues[file], capture.Datagram{Payload: payload, TimeNs: timeNs, Source: source, Destination: destination, File: file})
			}
			contents = append(contents, [][]byte{pcapOf(big, 1000)(1, records), gzipped(ng.file(1, records)), zstded(pcap(1, records))}[file%3])
		}
		got := replay(t, contents...)
		wantEqual(t, got.err, nil)
		wantEqual(t, got.datagrams, mergeNaively(queues))
	}
}

func mergeNaively(queues [][]capture.Datagram) (merged []capture.Datagram) {
	for {
		earliest := -1
		for i, queue := range queues {
			if len(queue) > 0 && (earliest < 0 || queue[0].TimeNs < queues[earliest][0].TimeNs) {
				earliest = i
			}
		}
		if earliest < 0 {
			return merged
		}
		merged, queues[earliest] = append(merged, queues[earliest][0]), queues[earliest][1:]
	}
}

func TestDamagedFilesDoNotStopTheOthers(t *testing.T) {
	payload := noise(1, 8)
	good := pcap(1, spaced(startNs, slices.Repeat([][]byte{udpFrame(payload)}, 3)...))
	paths := []string{store(t, good[:30]), store(t, good[:len(good)-1]), store(t, good)}
	got := replayPaths(paths...)
	got.wantPayloads(t, slices.Repeat([][]byte{payload}, 5)...)
	wantError(t, got.err, paths[0]+": cut short at offset 24:")
	wantError(t, got.err, paths[1]+": cut short at offset 156:")
	wantError(t, replay(t, good, []byte("plain text")).err, "neither pcap nor pcapng")
}

func bytesAllocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRotatedFilesHoldMemoryOnlyInTheirTurn(t *testing.T) {
	const fileCount, perFile = 100, 300
	frames := slices.Repeat([][]byte{udpFrame(noise(1, 1400))}, perFile)
	var files []*capture.File
	for i := range int64(fileCount) {
		files = append(files, open(t, store(t, zstded(pcap(1, spaced(startNs+i*1e9, frames...))))))
	}
	reader := must(capture.Merge(files))
	for i := range fileCount * perFile {
		wantEqual(t, must(reader.Next()).File, i/perFile)
		if i%(fileCount*perFile/3) != 0 {
			continue
		}
		runtime.GC()
		var memory runtime.MemStats
		if runtime.ReadMemStats(&memory); memory.HeapAlloc > 40<<20 {
			t.Fatalf("%d MiB in use", memory.HeapAlloc>>20)
		}
	}
}

func TestNextDoesNotAllocate(t *testing.T) {
	const rounds = 4000
	var frames [][]byte
	for id := range uint16(rounds) {
		frames = append(append(frames, udpFrame(noise(1, 200)), ethernet(nil, 0x8100, 0x0806)), fragmentsOf(id, noise(2, 200), 128)...)
	}
	records := spaced(startNs, frames...)
	reader := must(capture.Merge([]*capture.File{open(t, store(t, pcap(1, records))), open(t, store(t, ng.file(1, records)))}))
	// AllocsPerRun warms up with one run, and rounds its average down.
	allocations := testing.AllocsPerRun(10, func() {
		for range rounds / 3 {
			must(reader.Next())
		}
	})
	wantEqual(t, allocations, 0)
}

func BenchmarkNext(b *testing.B) {
	records := spaced(startNs, slices.Repeat([][]byte{udpFrame(noise(1, 50))}, 500_000)...)
	for name, write := range map[string]container{"pcap": pcap, "pcapng": ng.file} {
		path := store(b, write(1, records))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				reader := must(capture.Merge([]*capture.File{open(b, path)}))
				for range records {
					must(reader.Next())
				}
			}
			b.ReportMetric(float64(b.N*len(records))/b.Elapsed().Seconds()/1e6, "Mpackets/s")
		})
	}
}
