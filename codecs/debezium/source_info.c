#include "codecs/debezium/source_info.h"

#include <ctype.h>
#include <stdckdint.h>
#include <xxhash.h>

#include "base/core/scanner.h"
#include "base/time/calendar.h"
#include "codecs/avro/temporal.h"

/* The projection slots. SLOT_MAJOR to SLOT_ROW are the parts of a log position, most significant first. */
typedef enum {
    SLOT_COMMIT_MILLIS,
    SLOT_MICROS,
    SLOT_NANOS,
    SLOT_MILLIS,
    SLOT_SNAPSHOT,
    SLOT_DATABASE,
    SLOT_SCHEMA,
    SLOT_TABLE,
    SLOT_TRANSACTION,
    SLOT_MAJOR,
    SLOT_MINOR,
    SLOT_DETAIL,
    SLOT_ROW,
    SLOT_COUNT
} SourceSlot;

#define COMMON_FIELDS "commit_ts_ms", "ts_us", "ts_ns", "ts_ms", "snapshot", "db", "schema", "table"
/* The field names, in the order of SourceSlot. Db2 has the fields of SQL Server, and MariaDB those of MySQL. */
static const char *const FIELD_NAMES[][SLOT_COUNT] = {
    [CONNECTOR_OTHER] = {COMMON_FIELDS, "txId"},
    [CONNECTOR_POSTGRES] = {COMMON_FIELDS, "txId", "lsn"},
    [CONNECTOR_MYSQL] = {COMMON_FIELDS, "gtid", "file", "pos", "row"},
    [CONNECTOR_SQL_SERVER] = {COMMON_FIELDS, "command_id", "commit_lsn", "change_lsn", "event_serial_no"},
    [CONNECTOR_ORACLE] = {COMMON_FIELDS, "txId", "commit_scn", "scn", "rs_id", "ssn"},
};

/* Returns the name under which `record` has the source field `name`, or nullptr. */
static const char *find_field_name(Arena *arena, const AvroNode *record, bool is_flattened, const char *name) {
    if (name && is_flattened) {
        const char *qualified = arena_printf(arena, "__source_%s", name);
        /* __ts_ms is the envelope's timestamp, from the connector's clock, and not the source's. */
        bool is_qualified = avro_find_field(record, qualified) >= 0 || strncmp(name, "ts_", 3) == 0;
        name = is_qualified ? qualified : arena_printf(arena, "__%s", name);
    }
    return name && avro_find_field(record, name) >= 0 ? name : nullptr;
}

SourcePlan source_plan_compile(Arena *arena, const AvroNode *record, bool is_flattened) {
    static const Connector DETECTION_ORDER[] = {CONNECTOR_SQL_SERVER, CONNECTOR_ORACLE, CONNECTOR_MYSQL,
                                                CONNECTOR_POSTGRES, CONNECTOR_OTHER};
    const char *names[SLOT_COUNT];
    for (const Connector *connector = DETECTION_ORDER;; connector++) {
        for (size_t slot = 0; slot < SLOT_COUNT; slot++)
            names[slot] = find_field_name(arena, record, is_flattened, FIELD_NAMES[*connector][slot]);
        bool has_major = names[SLOT_MAJOR] || *connector == CONNECTOR_ORACLE || *connector == CONNECTOR_OTHER;
        if (has_major && (names[SLOT_MINOR] || !FIELD_NAMES[*connector][SLOT_MINOR]))
            return (SourcePlan){record, avro_compile_projection(arena, record, names, SLOT_COUNT), *connector};
    }
}

static uint64_t digest_identifier(ScalarField identifier) {
    if (identifier.text.data)
        return identifier.text.size ? XXH3_64bits(identifier.text.data, identifier.text.size) : 0;
    /* Add 1, because 0 means unknown but is also a valid transaction id. */
    return identifier.is_present ? (uint64_t)identifier.number + 1 : 0;
}

uint64_t source_resolve_transaction(const Change *change, ScalarField identifier) {
    uint64_t transaction = change->transaction ? change->transaction : digest_identifier(identifier);
    /* MySQL without GTIDs: one binlog position is one statement, or one compressed transaction. */
    if (!transaction && change->position.may_tie)
        return XXH3_64bits(change->position.parts, 2 * sizeof *change->position.parts);
    return transaction;
}

static bool parse_digits(Bytes text, unsigned base, uint64_t *number) {
    *number = 0;
    for (size_t i = 0; i < text.size; i++) {
        int lower_case = text.data[i] | 0x20;
        unsigned digit = isdigit(text.data[i]) ? text.data[i] - (unsigned)'0' : (unsigned)(lower_case - 'a' + 10);
        if (!isxdigit(text.data[i]) || digit >= base || ckd_mul(number, *number, base) ||
            ckd_add(number, *number, digit))
            return false;
    }
    return text.size > 0;
}

static bool get_number(ScalarField field, uint64_t *number) {
    *number = (uint64_t)field.number;
    return field.text.data ? parse_digits(field.text, 10, number) : field.is_present;
}

/* Parses three groups of 8, 8 and 4 hex digits, as in 00000027:00000758:0005. */
static bool parse_sql_server_lsn(Bytes text, uint64_t parts[3]) {
    return text.size == 22 && parse_digits((Bytes){text.data, 8}, 16, &parts[0]) &&
           parse_digits((Bytes){text.data + 9, 8}, 16, &parts[1]) &&
           parse_digits((Bytes){text.data + 18, 4}, 16, &parts[2]);
}

static uint64_t clamp_to_bits(uint64_t number, unsigned bits) {
    uint64_t max = (UINT64_C(1) << bits) - 1;
    return number < max ? number : max;
}

/* MySQL's GTID is UUID:NUMBER or UUID:TAG:NUMBER, and MariaDB's DOMAIN-SERVER-NUMBER. MariaDB numbers the
 * transactions of a domain consecutively across servers. */
static void parse_gtid(Bytes gtid, LogPosition *position) {
    const uint8_t *colon = gtid.size ? memrchr(gtid.data, ':', gtid.size) : nullptr;
    const uint8_t *separator = colon || !gtid.size ? colon : memrchr(gtid.data, '-', gtid.size);
    uint64_t number;
    if (!separator ||
        !parse_digits((Bytes){separator + 1, (size_t)(gtid.data + gtid.size - separator - 1)}, 10, &number))
        return;
    const uint8_t *origin_end = colon ? colon : memchr(gtid.data, '-', gtid.size);
    position->origin = (uint32_t)XXH3_64bits(gtid.data, (size_t)(origin_end - gtid.data)) | 1;
    position->transaction_number = number;
}

static bool parse_mysql_position(const ScalarField *fields, LogPosition *position) {
    Bytes file = fields[SLOT_MAJOR].text;
    const uint8_t *dot = file.size ? memrchr(file.data, '.', file.size) : nullptr;
    position->parts[2] = (uint64_t)fields[SLOT_DETAIL].number;
    parse_gtid(fields[SLOT_TRANSACTION].text, position);
    return dot && parse_digits((Bytes){dot + 1, (size_t)(file.data + file.size - dot - 1)}, 10, &position->parts[0]) &&
           get_number(fields[SLOT_MINOR], &position->parts[1]);
}

/* Up to 32 hex digits, in groups separated by colons. */
static bool parse_db2_lsn(Bytes text, uint64_t parts[2]) {
    parts[0] = parts[1] = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint64_t digit;
        if (text.data[i] == ':')
            continue;
        if (!parse_digits((Bytes){text.data + i, 1}, 16, &digit) || parts[0] >> 60)
            return false;
        parts[0] = parts[0] << 4 | parts[1] >> 60;
        parts[1] = parts[1] << 4 | digit;
    }
    return text.size > 0;
}

/* Packs two 80-bit LSNs and a 32-bit serial number into three parts. Db2's two 128-bit LSNs use all four. */
static bool parse_sql_server_position(const ScalarField *fields, uint64_t *parts) {
    uint64_t commit[3], change[3];
    if (!parse_sql_server_lsn(fields[SLOT_MAJOR].text, commit))
        return parse_db2_lsn(fields[SLOT_MAJOR].text, parts) && parse_db2_lsn(fields[SLOT_MINOR].text, parts + 2);
    if (!parse_sql_server_lsn(fields[SLOT_MINOR].text, change))
        return false;
    parts[0] = commit[0] << 32 | commit[1];
    parts[1] = commit[2] << 48 | change[0] << 16 | change[1] >> 16;
    parts[2] = change[1] << 48 | change[2] << 32 | clamp_to_bits((uint64_t)fields[SLOT_DETAIL].number, 32);
    return true;
}

/* Changes that share an SCN are ordered by their redo address (log, block, offset) and `ssn`. The low 16 bits of the
 * log number suffice, because they only have to distinguish consecutive logs. */
static bool parse_oracle_position(const ScalarField *fields, uint64_t parts[3]) {
    if (!get_number(fields[SLOT_MINOR], &parts[1]))
        return false;
    if (!get_number(fields[SLOT_MAJOR], &parts[0]))
        parts[0] = parts[1];
    Bytes text = fields[SLOT_DETAIL].text;
    const uint8_t *hex_marker = text.size ? memchr(text.data, 'x', text.size) : nullptr;
    uint64_t log_number, block, offset;
    if (hex_marker && text.data + text.size - hex_marker > 20 &&
        parse_digits((Bytes){hex_marker + 1, 6}, 16, &log_number) &&
        parse_digits((Bytes){hex_marker + 8, 8}, 16, &block) && parse_digits((Bytes){hex_marker + 17, 4}, 16, &offset))
        parts[2] = log_number << 48 | clamp_to_bits(block, 28) << 20 | clamp_to_bits(offset, 12) << 8;
    parts[2] |= clamp_to_bits((uint64_t)fields[SLOT_ROW].number, 8);
    return true;
}

static LogPosition parse_position(Connector connector, const ScalarField *fields) {
    LogPosition position = {.may_tie = connector == CONNECTOR_MYSQL || connector == CONNECTOR_ORACLE};
    if (connector == CONNECTOR_SQL_SERVER)
        position.sequence = (uint32_t)fields[SLOT_TRANSACTION].number;
    if (connector == CONNECTOR_POSTGRES)
        position.is_known = get_number(fields[SLOT_MAJOR], &position.parts[0]);
    else if (connector == CONNECTOR_MYSQL)
        position.is_known = parse_mysql_position(fields, &position);
    else if (connector == CONNECTOR_SQL_SERVER)
        position.is_known = parse_sql_server_position(fields, position.parts);
    else if (connector == CONNECTOR_ORACLE)
        position.is_known = parse_oracle_position(fields, position.parts);
    return position.is_known ? position : (LogPosition){};
}

static Instant get_source_time(const ScalarField *fields) {
    /* In order of preference. */
    static const struct {
        SourceSlot slot;
        int64_t ticks_per_second;
    } TIME_FIELDS[] = {
        {SLOT_COMMIT_MILLIS, 1000}, {SLOT_MICROS, SECOND}, {SLOT_NANOS, 1000 * SECOND}, {SLOT_MILLIS, 1000}};
    for (size_t i = 0; i < COUNT_OF(TIME_FIELDS); i++) {
        const ScalarField *field = &fields[TIME_FIELDS[i].slot];
        Instant time;
        if (field->is_present && !field->text.data &&
            ticks_to_microseconds(field->number, TIME_FIELDS[i].ticks_per_second, &time) &&
            calendar_is_in_timestamp_range(time))
            return time;
    }
    return INSTANT_NONE;
}

static SnapshotMarker parse_snapshot_marker(Bytes text) {
    Scanner marker = scanner_from_bytes(text.data, text.size);
    return scan_keyword(&marker, "first")  ? SNAPSHOT_MARKER_FIRST
           : scan_keyword(&marker, "last") ? SNAPSHOT_MARKER_LAST
           : scan_keyword(&marker, "true") ? SNAPSHOT_MARKER_MIDDLE
                                           : SNAPSHOT_MARKER_NONE;
}

void source_plan_read(const SourcePlan *plan, AvroCursor *cursor, Change *change) {
    ScalarField fields[SLOT_COUNT] = {};
    avro_read_projection(cursor, plan->record, plan->slots, fields);
    change->source_time = get_source_time(fields);
    change->position = parse_position(plan->connector, fields);
    change->transaction =
        digest_identifier(fields[plan->connector == CONNECTOR_SQL_SERVER ? SLOT_MAJOR : SLOT_TRANSACTION]);
    change->snapshot_marker = parse_snapshot_marker(fields[SLOT_SNAPSHOT].text);
    change->source_table[0] = fields[SLOT_DATABASE].text;
    change->source_table[1] = fields[SLOT_SCHEMA].text;
    change->source_table[2] = fields[SLOT_TABLE].text;
}
