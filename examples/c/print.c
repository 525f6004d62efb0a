/* print writes each record that it is handed as a line of twelve integers.
 *
 *     cc -O2 -I publish/c examples/c/print.c -o print && ./print RING [--follow]
 *
 * It ends when the handler has gone, unless told to follow the next one.
 */
#include "twinfeed.h"

#include <inttypes.h>

static void print(const tf_record *r) {
    printf("%d %d %d %d %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRIu64 "\n",
           r->kind, r->flags, r->side, r->code, r->instrument, r->seq, r->venue_seq, r->venue_ns, r->received_ns,
           r->price, r->size, r->aux);
}

int main(int argc, char **argv) {
    const char *ring = NULL;
    bool follow = false;
    int rings = 0;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--follow") == 0) {
            follow = true;
        } else {
            ring = argv[i];
            rings++;
        }
    }
    if (rings != 1 || ring[0] == '-') {
        fprintf(stderr, "usage: print RING [--follow]\n");
        return 2;
    }
    tf_reader reader;
    tf_batch batch;
    tf_result result = tf_attach(&reader, ring, TF_AWAIT);
    while (result == TF_OK && (follow || !tf_writer_gone(&reader))) {
        result = tf_next(&reader, &batch, TF_FOREVER);
        for (size_t i = 0; i < batch.count; i++) print(&batch.records[i]);
        if (fflush(stdout) != 0) {
            perror("print");
            return 1;
        }
    }
    if (result != TF_OK) fprintf(stderr, "print: %s\n", tf_error(&reader));
    tf_close(&reader);
    return result != TF_OK;
}
