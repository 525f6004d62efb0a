/* Reads a ring in which an event has one number in all its fields and levels.
 * It keeps to where the writer is about to write, and succeeds once it has been
 * overrun often enough without seeing two numbers mixed. */
#include "twinfeed.h"

enum { OVERRUNS = 100, RECORDS = 10000, MOST_SPINS = 100000 };

static void trail(const tfi_shard *shard, uint64_t margin) {
    for (int spins = 0; spins < MOST_SPINS; spins++)
        if (tfi_load(&shard->header->claim) - shard->position + margin >= shard->size) return;
}

static bool is_whole(const tf_record *r, const tf_record *before) {
    if (r->kind != TF_KIND_LEVEL) return true;
    if (r->aux != (uint64_t)r->size) return false;
    if (r->seq == 0) return before->kind != TF_KIND_LEVEL || before->size == r->size;
    return r->venue_seq == r->aux && r->venue_ns == r->size && r->received_ns == r->size;
}

int main(int argc, char **argv) {
    tf_reader reader;
    tf_batch batch;
    tf_record before = {0};
    if (argc != 2 || tf_attach(&reader, argv[1], TF_SPIN) != TF_OK) return 2;
    for (uint64_t overruns = 0, records = 0; overruns < OVERRUNS || records < RECORDS;) {
        const tfi_shard *shard = &reader.shards[0];
        if (overruns < OVERRUNS && !shard->unsettled && shard->taken == shard->copied) trail(shard, (uint64_t)(rand() % 128));
        if (tf_next(&reader, &batch, TF_FOREVER) != TF_OK) return 2;
        for (size_t i = 0; i < batch.count; before = batch.records[i++]) {
            const tf_record *r = &batch.records[i];
            if (!is_whole(r, &before)) {
                fprintf(stderr, "record %llu is torn\n", (unsigned long long)r->seq);
                return 1;
            }
            overruns += r->kind == TF_KIND_HOLE;
            records += r->seq != 0;
        }
    }
    tf_close(&reader);
    return 0;
}
