/* `tidemark produce`: encodes JSON lines as Avro or JSON, and sends them to a dimension's topic. */
#include <errno.h>

#include "base/core/log.h"
#include "consumer/cli/commands/command.h"
#include "consumer/cli/commands/produce_encoder.h"
#include "consumer/cli/commands/topic_option.h"
#include "consumer/kafka/producer.h"

constexpr int MAX_LINE_BYTES = 64 << 20;

typedef struct {
    FILE *file;
    const char *name;
    Encoder *encoder;
    Producer producer;
} ProduceContext;

/* Returns false at the end of the file. Reads at most MAX_LINE_BYTES + 1 bytes, so the caller can detect a longer line.
 */
static bool read_line(FILE *file, Buffer *line) {
    line->size = 0;
    int byte = 0;
    while (line->size <= MAX_LINE_BYTES && (byte = getc_unlocked(file)) != EOF && byte != '\n')
        buffer_add_byte(line, (uint8_t)byte);
    return byte != EOF || (line->size > 0 && !ferror(file));
}

[[nodiscard]] static bool process_line(ProduceContext *context, Buffer *line, bool should_send, Error *error) {
    if (line->size > MAX_LINE_BYTES)
        return fail(error, ERROR_RECORD, "the line is longer than %d MB", MAX_LINE_BYTES >> 20);
    const char *text = buffer_get_cstring(line);
    size_t bom_size = strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    if (bom_size + strspn(text + bom_size, " \t\r") == line->size)
        return true;
    Message message;
    return encoder_encode(context->encoder, (Bytes){line->data + bom_size, line->size - bom_size}, &message, error) &&
           producer_check_message_size(&context->producer, &message, error) &&
           (!should_send || producer_send(&context->producer, &message, error));
}

[[nodiscard]] static bool process_lines(ProduceContext *context, bool should_send, Error *error) {
    Buffer line = {0};
    bool ok = true;
    for (size_t line_number = 1; ok && read_line(context->file, &line); line_number++)
        ok = process_line(context, &line, should_send, error) ||
             fail_with_context(error, "%s:%zu", context->name, line_number);
    if (ok && ferror(context->file))
        ok = fail(error, ERROR_FATAL, "could not read %s: %s", context->name, strerror(errno));
    buffer_free(&line);
    return ok;
}

/* Validates all lines of a seekable file and rewinds it, so that nothing is sent if any line is invalid. Does nothing
 * for standard input or a pipe. */
[[nodiscard]] static bool validate_seekable_input(ProduceContext *context, Error *error) {
    if (context->file == stdin || fseek(context->file, 0, SEEK_SET) != 0)
        return true;
    if (!process_lines(context, false, error))
        return fail_with_context(error, "nothing was sent");
    return fseek(context->file, 0, SEEK_SET) == 0 ||
           fail(error, ERROR_FATAL, "could not read %s again: %s", context->name, strerror(errno));
}

[[nodiscard]] static bool produce_messages(ProduceContext *context, Error *error) {
    if (!validate_seekable_input(context, error) || !encoder_register(context->encoder, context->producer.topic, error))
        return false;
    bool is_processed = process_lines(context, true, error);
    Producer *producer = &context->producer;
    Error flush_error;
    bool is_flushed = producer_flush(producer, &flush_error);
    if (!is_flushed && !is_processed && error->kind == ERROR_RECORD)
        log_error(LOG_LEVEL_ERROR, nullptr, error);
    if (!is_flushed)
        *error = flush_error;
    printf("Delivered %zu message%s to %s.\n", producer->delivered_count, producer->delivered_count == 1 ? "" : "s",
           producer->topic);
    return is_processed && is_flushed;
}

[[nodiscard]] static bool open_context(ProduceContext *context, const Invocation *invocation, Error *error) {
    const DimensionConfig *dimension = config_find_dimension(invocation->config, invocation->dimension, error);
    if (!dimension)
        return false;
    if (!dimension->topic)
        return fail(error, ERROR_CONFIG, "the dimension %s has no topic", dimension->spec.name);
    const char *topic = topic_option_resolve(invocation, dimension, error);
    if (!topic)
        return false;
    if (invocation->argument_count && strcmp(invocation->arguments[0], "-") != 0) {
        context->name = invocation->arguments[0];
        context->file = fopen(context->name, "rbe");
        if (!context->file)
            return fail(error, ERROR_CONFIG, "could not open %s: %s", context->name, strerror(errno));
    }
    context->encoder = encoder_new(invocation->config, dimension, invocation->schema, invocation->key_schema, error);
    return context->encoder && producer_open(&context->producer, invocation->config, topic, error);
}

ExitStatus command_produce(const Invocation *invocation) {
    ProduceContext context = {.file = stdin, .name = "standard input"};
    Error error;
    bool ok = open_context(&context, invocation, &error) && produce_messages(&context, &error);
    producer_close(&context.producer);
    encoder_free(context.encoder);
    if (context.file && context.file != stdin)
        fclose(context.file);
    return ok ? EXIT_DONE : command_report_error(&error);
}
