#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "deploy/generator/generator.h"

static const char PLACEHOLDER[] = "%GENERATED%\n";

static const struct {
    const char *name;
    void (*add_content)(Buffer *out);
} FORMATS[] = {{"man", man_page_add_sections}, {"bash", completion_add_tables}};

static bool report_file_error(const char *path) {
    fprintf(stderr, "%s: %s\n", path, strerror(errno));
    return false;
}

[[nodiscard]] static bool expand_template(const char *path, void (*add_content)(Buffer *out), Buffer *out) {
    FILE *file = fopen(path, "re");
    if (!file)
        return report_file_error(path);
    char *line = nullptr;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) >= 0)
        if (strcmp(line, PLACEHOLDER) == 0)
            add_content(out);
        else
            buffer_add_text(out, line);
    bool ok = !ferror(file) || report_file_error(path);
    free(line);
    fclose(file);
    return ok;
}

[[nodiscard]] static bool write_file(const char *path, const Buffer *content) {
    FILE *file = fopen(path, "we");
    if (!file)
        return report_file_error(path);
    bool is_written = fwrite(content->data, 1, content->size, file) == content->size;
    return (fclose(file) == 0 && is_written) || report_file_error(path);
}

int main(int argc, char **argv) {
    for (size_t i = 0; argc == 4 && i < COUNT_OF(FORMATS); i++) {
        if (strcmp(argv[1], FORMATS[i].name) != 0)
            continue;
        Buffer content = {};
        bool ok = expand_template(argv[2], FORMATS[i].add_content, &content) && write_file(argv[3], &content);
        buffer_free(&content);
        return ok ? EXIT_DONE : EXIT_FAILED;
    }
    fputs("usage: generator man|bash TEMPLATE OUTPUT\n", stderr);
    return EXIT_USAGE;
}
