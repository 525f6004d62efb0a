/* best follows one symbol's best prices without keeping a book. It is C and C++.
 *
 *     cc -O2 -I publish/c examples/c/best.c -o best && ./best RING SYMBOL
 *
 * The symbol must be on one channel only.
 */
#include "twinfeed.h"

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: best RING SYMBOL\n");
        return 2;
    }
    const char *symbol = argv[2];
    int64_t best[2] = {TF_NO_PRICE, TF_NO_PRICE};
    uint32_t shard = UINT32_MAX, instrument = 0;
    bool was_live = false;

    tf_reader reader;
    tf_batch batch;
    tf_result result = tf_attach(&reader, argv[1], TF_AWAIT);
    while (result == TF_OK && !tf_writer_gone(&reader)) {
        result = tf_next(&reader, &batch, TF_FOREVER);
        for (size_t i = 0; i < batch.count; i++) {
            const tf_record *r = &batch.records[i];
            if (r->kind == TF_KIND_SYMBOL && strcmp(tf_symbol_of(&reader, batch.shard, r->instrument), symbol) == 0) {
                shard = batch.shard;
                instrument = r->instrument;
            }
            if (batch.shard != shard || tf_channel(r->instrument) != tf_channel(instrument)) continue;

            if (r->kind == TF_KIND_RESET || r->kind == TF_KIND_RELOAD) {
                shard = UINT32_MAX; /* the symbol will come again, maybe under another number */
                best[TF_SIDE_BID] = best[TF_SIDE_ASK] = TF_NO_PRICE;
            }
            bool moved = r->kind == TF_KIND_BEST && r->instrument == instrument;
            if (moved) best[r->side] = r->price;
            if (moved && !(r->flags & TF_FLAG_END)) continue; /* the other side follows */

            bool live = tf_is_live(tf_condition_of(&reader, shard, instrument)) &&
                        best[TF_SIDE_BID] != TF_NO_PRICE && best[TF_SIDE_ASK] != TF_NO_PRICE;
            if (live && (moved || !was_live)) {
                tf_scale scale = tf_scale_of(&reader, shard, instrument);
                printf("%s %.4f %.4f\n", symbol, tf_display_price(scale, best[TF_SIDE_BID]),
                       tf_display_price(scale, best[TF_SIDE_ASK]));
            } else if (was_live && !live) {
                printf("%s has no quote to trust\n", symbol);
            }
            was_live = live;
        }
        fflush(stdout);
    }
    if (result != TF_OK) fprintf(stderr, "best: %s\n", tf_error(&reader));
    tf_close(&reader);
    return result != TF_OK;
}
