package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/twinfeed/twinfeed/publish/c"
	"github.com/twinfeed/twinfeed/publish/ring"
)

// ringReaderInC is ringReader through the calls that a strategy makes.
const ringReaderInC = `
int main(int argc, char **argv) {
    if (argc != 4) return 2;
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(atoi(argv[3]), &cpus);
    uint64_t *cursor = mmap(NULL, sizeof *cursor, PROT_READ | PROT_WRITE, MAP_SHARED, open(argv[2], O_RDWR), 0);
    tf_reader reader;
    tf_batch batch;
    if (cursor == MAP_FAILED || sched_setaffinity(0, sizeof cpus, &cpus) != 0 || tf_attach(&reader, argv[1], TF_SPIN) != TF_OK) return 1;
    do {
        if (tf_poll(&reader, &batch) != TF_OK) return 1;
    } while (batch.count);
    puts("ready");
    fflush(stdout);
    for (uint64_t seq = 0; seq < RECORDS;) {
        if (tf_poll(&reader, &batch) != TF_OK) return 1;
        if (batch.count && batch.records[0].kind == TF_KIND_STATE) continue; /* this writer has no heartbeat */
        for (size_t i = 0; i < batch.count; i++)
            if (batch.records[i].seq != ++seq) return 1;
        if (seq - __atomic_load_n(cursor, __ATOMIC_ACQUIRE) >= STRIDE) __atomic_store_n(cursor, seq, __ATOMIC_SEQ_CST);
    }
    puts("done");
    return 0;
}
`

func compileRingReader(ctx context.Context, folder string) (program string, err error) {
	program = filepath.Join(folder, "ring-reader")
	command := exec.CommandContext(ctx, "cc", "-O2", "-D_GNU_SOURCE", fmt.Sprint("-DRECORDS=", ringRecords),
		fmt.Sprint("-DSTRIDE=", ring.DefaultRecords/16), "-x", "c", "-", "-o", program)
	command.Stdin = strings.NewReader(c.Header + ringReaderInC)
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("compiling the C reader: %w\n%s", err, output)
	}
	return program, nil
}
