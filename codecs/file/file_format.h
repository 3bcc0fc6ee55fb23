/* The interface between file_reader.h and the reader of each format. */
#pragma once

#include "codecs/file/file_reader.h"
#include "codecs/file/text_input.h"

/* A file's content, decompressed. */
typedef struct {
    FILE *file;     /* for a binary format; positioned at its start */
    TextInput text; /* for a text format; open, with nothing consumed */
} FileInput;

typedef struct {
    const char *name;
    /* Borrows `input` and what `options` points to. Returns the reader, or nullptr. */
    void *(*open)(FileInput *input, const FileOptions *options, Error *error);
    /* Has the contract of file_reader_read_row. */
    FileReadResult (*read_row)(void *reader, Arena *arena, Message *message, Change *change, Error *error);
    void (*close)(void *reader);
} FileFormat;

extern const FileFormat AVRO_CONTAINER_FORMAT, CSV_FORMAT, FIXED_WIDTH_FORMAT, JSON_LINES_FORMAT;

/* Whether the text starts as a JSON object does, or an array of them. */
bool json_lines_matches(const TextInput *input);
