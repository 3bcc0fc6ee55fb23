/* Reads the records of an Avro object container file, with one block in memory at a time. */
#pragma once

#include <stdio.h>

#include "codecs/file/file_reader.h"

#define CONTAINER_MAGIC "Obj\x01"

typedef struct AvroContainer AvroContainer;

/* Reads the header. Borrows `options` and `file`, which must be positioned at its start. */
[[nodiscard]] AvroContainer *container_open(FILE *file, const DecoderOptions *options, Error *error);
/* As file_reader_read_row. Corrupt data is FILE_FAILED, because the start of the next record cannot be found. */
[[nodiscard]] FileReadResult container_read_record(AvroContainer *container, Arena *arena, Message *message,
                                                   Change *change, Error *error);
void container_close(AvroContainer *container);
