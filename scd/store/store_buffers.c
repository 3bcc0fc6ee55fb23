#include "scd/store/store_buffers.h"

#include "scd/store/store_internal.h"

void store_release_buffers(Store *store) {
    if (!store)
        return;
    WriteSet *write_set = &store->write_set;
    write_set_free(write_set);
    *write_set = (WriteSet){.layout = write_set->layout,
                            .arena = write_set->arena,
                            .sequence_usage = write_set->sequence_usage,
                            .known_gap_count = write_set->known_gap_count};
    arena_free(&store->arena);
    buffer_free(&store->scratch);
    buffer_free(&store->sorted_events);
    buffer_free(&store->pending_states);
    buffer_free(&store->unresolved_keys);
}
