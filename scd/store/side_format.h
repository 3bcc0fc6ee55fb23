/* Constants and number encodings that the encoder and the decoder of side records share. They are stored. */
#pragma once

#include "scd/store/side.h"

constexpr uint8_t VERSION_TAG_FLAG = 0x80;
constexpr uint8_t SIDE_FORMAT_VERSION = 2;

/* A value starts with its TypeKind, with TYPE_ARRAY_FLAG for an array, or is one of these codes. */
constexpr uint8_t TYPE_ARRAY_FLAG = 0x80;
constexpr uint8_t VALUE_CODE_FROM_ROW = 0xF0;
constexpr uint8_t VALUE_CODE_FIRST_STATE = 0xFB; /* a negative Value.size, as its low byte */

/* An entry starts with its HistoryEventKind and these flags. */
constexpr uint8_t ENTRY_KIND_MASK = 0x0F;
constexpr uint8_t ENTRY_HAS_DELAY = 0x10;
constexpr uint8_t ENTRY_HAS_SHARED_VALUES = 0x20;
constexpr uint8_t ENTRY_IS_FROZEN = 0x40; /* its row values follow, and refer to its own values as their row */
constexpr uint8_t ENTRY_OPENS_VERSION = 0x80;
constexpr uint8_t CHECKPOINT_IS_INHERITED = 1;
constexpr uint8_t CHECKPOINT_HAS_VERSION = 2;
constexpr uint8_t CHECKPOINT_IS_DELETED = 4;

/* Metadata is a sequence of lists of numbers. A list is a bit mask of its nonzero numbers, and those as varints. */
enum {
    METADATA_GENERATION,
    METADATA_FLAGS,
    METADATA_MAX_EVENT_TIME,
    METADATA_CURSOR_COUNT,
    METADATA_MAX_SOURCE_TIME,
    METADATA_MAX_MESSAGE_TIME,
    METADATA_BOUNDARY_TRANSACTION,
    METADATA_LAST_SNAPSHOT_TIME,
    METADATA_TIED_REJECT_ID,
    METADATA_ROW_DIGEST,
    METADATA_SOURCE_TABLE,
    METADATA_CARRIED_VALUE_COUNT,
    METADATA_NUMBER_COUNT,
};
constexpr uint64_t METADATA_HAS_LOG_STATE = 1;
constexpr uint64_t METADATA_IS_AFTER_REPLAY = 2;
constexpr uint64_t METADATA_HAS_DUPLICATE_ROW = 4;

enum { CURSOR_FLAGS, CURSOR_PARTITION, CURSOR_TRANSACTION, CURSOR_EVENT_TIME, CURSOR_NUMBER_COUNT };
constexpr uint64_t CURSOR_POSITION_IS_DELETE = 1;
constexpr uint64_t CURSOR_IS_AFTER_DELETE = 2;
constexpr uint64_t CURSOR_IS_SUPERSEDED = 4;

/* The numbers of a LogPosition. Its `parts` start at POSITION_FIRST_PART. */
enum { POSITION_FLAGS, POSITION_TRANSACTION_NUMBER, POSITION_ORIGIN, POSITION_SEQUENCE, POSITION_FIRST_PART };
constexpr size_t POSITION_NUMBER_COUNT = POSITION_FIRST_PART + LOG_POSITION_PART_COUNT;
constexpr uint64_t POSITION_IS_KNOWN = 1;
constexpr uint64_t POSITION_MAY_TIE = 2;

/* A time near `base` gives a small number, and INSTANT_NONE gives 0. Both directions wrap around. */
static inline uint64_t encode_relative_time(Instant time, Instant base) {
    uint64_t difference = (uint64_t)time - (uint64_t)(base == INSTANT_NONE ? 0 : base);
    return time == INSTANT_NONE ? 0 : (difference << 1 ^ -(difference >> 63)) + 1;
}

static inline Instant decode_relative_time(uint64_t number, Instant base) {
    uint64_t difference = (number - 1) >> 1 ^ -((number - 1) & 1);
    return number ? (Instant)(difference + (uint64_t)(base == INSTANT_NONE ? 0 : base)) : INSTANT_NONE;
}
