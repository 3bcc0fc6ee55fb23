#include "consumer/pipeline/dry_run.h"

#include "base/core/text.h"
#include "base/terminal/output.h"
#include "scd/table/boundary.h"

static void print_line(const char *dimension, Buffer *line) {
    output_print_line("%s: %s", dimension, buffer_get_cstring(line));
    line->size = 0;
}

void dry_run_print_statements(const Plan *plan) {
    for (size_t i = 0; i < plan->statement_count; i++)
        output_print_block("", plan->statements[i], ";");
}

static void add_boundary(Buffer *line, const char *label, const Layout *layout, Instant boundary) {
    const TableColumn *from = layout->roles[ROLE_VALID_FROM];
    uint8_t bytes[8];
    if (!from || boundary == INSTANT_INFINITY)
        return;
    buffer_add_text(line, label);
    value_format(line, from->type, boundary_to_value(from->type, boundary, bytes));
}

static void add_values(Buffer *line, const Layout *layout, const RowWrite *row) {
    Buffer text = {};
    const char *separator = ":";
    for (size_t i = layout->fold_options.key_column_count; i < layout->fold_options.column_count; i++) {
        Type type = layout->columns[i]->type;
        Value value = row->version->values[i];
        if (layout->fold_options.columns[i].behavior == BEHAVIOR_RETIRED ||
            (row->stored && row->stored->values && value_equal(type, row->stored->values[i], value)))
            continue;
        text.size = 0;
        if (value.size >= 0 && type.kind != TYPE_OPAQUE)
            value_format(&text, type, value);
        buffer_printf(line, "%s %s=%s", separator, layout->columns[i]->name,
                      value.size < 0             ? "NULL"
                      : type.kind == TYPE_OPAQUE ? "..."
                                                 : text_truncate_for_message(text.data, text.size).text);
        separator = ",";
    }
    buffer_free(&text);
}

static void print_row(Buffer *line, const Layout *layout, RowAction action, const RowWrite *row) {
    const Version *version = row->version ? row->version : row->stored;
    const char *verbs[] = {[ROW_INSERT] = "insert",
                           [ROW_CLOSE] = version->end == INSTANT_INFINITY ? "reopen" : "close",
                           [ROW_REWRITE] = "update",
                           [ROW_REMOVE] = "remove"};
    buffer_printf(line, "  would %s the row", verbs[action]);
    add_boundary(line, " from ", layout, version->start);
    add_boundary(line, " to ", layout, version->end);
    if (action == ROW_INSERT || action == ROW_REWRITE)
        add_values(line, layout, row);
    print_line(layout->spec->name, line);
}

void dry_run_print_changes(WriteSet *write_set, Event *const *events, size_t count) {
    const Layout *layout = write_set->layout;
    Buffer line = {};
    for (size_t first = 0, end; first < count; first = end) {
        key_format_json(&line, layout, events[first]->key);
        for (end = first; end < count && digest_equal(events[end]->key_digest, events[first]->key_digest); end++)
            if (events[end]->outcome != OUTCOME_NONE && event_is_from_source(events[end]))
                buffer_printf(&line, "%s %s", end == first ? "" : ",", OUTCOME_NAMES[events[end]->outcome]);
        print_line(layout->spec->name, &line);
        const RowAction order[] = {ROW_REMOVE, ROW_CLOSE, ROW_REWRITE, ROW_INSERT};
        for (size_t a = 0; a < COUNT_OF(order); a++) {
            size_t row_count;
            const RowWrite *rows = write_set_get_rows(write_set, order[a], &row_count);
            for (size_t r = 0; r < row_count; r++)
                if (rows[r].key.data == events[first]->key.data)
                    print_row(&line, layout, order[a], &rows[r]);
        }
    }
    buffer_free(&line);
}

void dry_run_print_reject(const char *dimension, const Error *cause) {
    Buffer line = {};
    buffer_printf(&line, "would reject %s", cause->message);
    print_line(dimension, &line);
    buffer_free(&line);
}
