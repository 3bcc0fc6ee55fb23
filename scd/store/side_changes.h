/* Turns the result of a fold into the writes that the key's side table needs. */
#pragma once

#include "scd/fold/fold.h"

/* `payload` is empty for SIDE_RECORD_REMOVE, and valid only during the call. */
typedef void SideRecordWriter(void *context, SideRecordAction action, int64_t slot, Bytes payload);

typedef struct {
    const FoldOptions *options;
    Buffer *scratch;
    SideRecordWriter *write;
    void *context;
} SideChangeSink;

/* With `is_metadata_in_row`, the key's last row stores the metadata. */
void side_changes_emit(const SideChangeSink *sink, const KeyHistory *history, const FoldResult *folded,
                       bool is_metadata_in_row);
