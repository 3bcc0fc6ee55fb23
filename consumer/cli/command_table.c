#include "consumer/cli/command_table.h"

#include "consumer/cli/arguments.h"

#define INVOCATION(member) offsetof(Arguments, invocation.member)

const Option OPTIONS[OPTION_COUNT] = {
    [OPTION_ONCE] = {"once", nullptr, INVOCATION(once),
                     "Load the data that is available now, print a summary and exit"},
    [OPTION_DRY_RUN] = {"dry-run", nullptr, INVOCATION(dry_run), "Show the effect without writing"},
    [OPTION_ALLOW_DELETES] = {"allow-deletes", nullptr, INVOCATION(allow_deletes),
                              "Allow a full snapshot to close more than 10% of the keys"},
    [OPTION_REFRESH_SCHEMAS] = {"refresh-schemas", nullptr, INVOCATION(refresh_schemas),
                                "Accept the schemas of a rebuilt registry that reuses ids"},
    [OPTION_SCHEMA] = {"schema", "FILE", INVOCATION(schema),
                       "The Avro schema of the values (default: the dimension's)"},
    [OPTION_KEY_SCHEMA] = {"key-schema", "FILE", INVOCATION(key_schema),
                           "The Avro schema of the keys (default: text keys)"},
    [OPTION_OFFLINE] = {"offline", nullptr, INVOCATION(offline), "Validate only the config, without connecting"},
    [OPTION_TOPIC] = {"topic", "TOPIC", INVOCATION(topic), "The Kafka topic"},
    [OPTION_FILE] = {"file", "FILE", INVOCATION(file), "The source is this file or glob"},
    [OPTION_FROM_TABLE] = {"from-table", "TABLE", INVOCATION(from_table), "The source is this database table"},
    [OPTION_FIELDS] = {"fields", "NAME,...", INVOCATION(fields), "The fields of a delimited file without a header"},
    [OPTION_FIXED_WIDTH] = {"fixed-width", "LAYOUT", INVOCATION(fixed_width),
                            "The fields of a fixed-width file, as NAME:START:LENGTH,..."},
    [OPTION_ENCODING] = {"encoding", "NAME", INVOCATION(encoding), "The encoding of a text file (default: UTF-8)"},
    [OPTION_ODBC] = {"odbc", "STRING", INVOCATION(odbc), "The ODBC connection string of the source table"},
    [OPTION_KAFKA] = {"kafka", "NAME=VALUE", 0, "A librdkafka property, such as for TLS or SASL; may be repeated"},

    [OPTION_TABLE] = {"table", "TABLE", INVOCATION(table), "The dimension's table"},
    [OPTION_POSTGRES] = {"postgres", "STRING", INVOCATION(postgres), "A libpq connection string or URL"},
    [OPTION_BROKERS] = {"brokers", "HOST:PORT", INVOCATION(brokers), "Kafka's bootstrap servers"},
    [OPTION_REGISTRY] = {"registry", "URL", INVOCATION(registry), "The schema registry"},
    [OPTION_OUTPUT] = {"output", "PATH", INVOCATION(output), "The path of the generated config"},
    [OPTION_BEFORE] = {"before", "TIME", INVOCATION(before), "The prune cutoff; older events are rejected afterwards"},
    [OPTION_AS_OF] = {"as-of", "TIME", INVOCATION(as_of),
                      "The event time of rows that have none, or the time of the version to show"},
    [OPTION_KNOWN_AT] = {"known-at", "TIME", INVOCATION(known_at), "Show what the table said at this time"},
    [OPTION_COLUMNS] = {"columns", "A,B", INVOCATION(columns), "Keep the rows, and set these columns to NULL"},
    [OPTION_REPAIR] = {"repair", nullptr, INVOCATION(repair), "Remove exact duplicates and end overlaps"},
    [OPTION_ALL] = {"all", nullptr, INVOCATION(all), "Select all rejects instead of a list of ids"},
    [OPTION_KEEP_ROWS] = {"keep-rows", nullptr, INVOCATION(keep_rows),
                          "Keep the table's rows; delete only tidemark's state"},
    [OPTION_PARTITION] = {"partition", "N", INVOCATION(partition), "Only this partition"},
    [OPTION_LIMIT] = {"limit", "N", INVOCATION(limit), "The maximum number of items"},
    [OPTION_DIMENSION] = {"dimension", "TABLE", INVOCATION(dimension), "Only this dimension; may be repeated"},
    [OPTION_JSON] = {"json", nullptr, INVOCATION(json), "Print JSON"},
    [OPTION_YES] = {"yes", nullptr, INVOCATION(yes), "Do not ask for confirmation"},
    [OPTION_SET] = {"set", "NAME=VALUE", 0, "Set a $$ parameter or variable; may be repeated"},
    [OPTION_PARAMETERS] = {"parameters", "FILE", offsetof(Arguments, overrides.parameter_file),
                           "A PowerCenter parameter file"},
    [OPTION_SECTION] = {"section", "NAME", offsetof(Arguments, overrides.parameter_section),
                        "The section of the parameter file"},
    [OPTION_LOG_FORMAT] = {"log-format", "text|json", offsetof(Arguments, log_format),
                           "The format of the log (default: text)"},
    [OPTION_HELP] = {"help", nullptr, offsetof(Arguments, help), "Show this help"},
    [OPTION_VERSION] = {"version", nullptr, offsetof(Arguments, version), "Show the version"},
};

#define SOURCE_OPTIONS (OPTION_BIT(TOPIC) | OPTION_BIT(FILE) | OPTION_BIT(FROM_TABLE))
#define REPORT_OPTIONS (OPTION_BIT(DIMENSION) | OPTION_BIT(JSON))
#define REJECT_OPTIONS (REPORT_OPTIONS | OPTION_BIT(ALL) | OPTION_BIT(LIMIT) | OPTION_BIT(YES))
#define OFFSET_OPTIONS (REPORT_OPTIONS | OPTION_BIT(PARTITION))

const Command COMMANDS[] = {
    {"init", nullptr, command_init, .without_config = true, .one_of = SOURCE_OPTIONS,
     .options = SOURCE_OPTIONS | OPTION_BIT(TABLE) | OPTION_BIT(POSTGRES) | OPTION_BIT(BROKERS) | OPTION_BIT(REGISTRY) |
                OPTION_BIT(OUTPUT) | OPTION_BIT(FIELDS) | OPTION_BIT(FIXED_WIDTH) | OPTION_BIT(ENCODING) |
                OPTION_BIT(ODBC) | OPTION_BIT(KAFKA),
     .summary = "Generate a config from a topic, file or table",
     .examples = "init --topic crm.customers --brokers localhost:9092 --registry http://localhost:8081\n"
                 "init --odbc DSN=erp --from-table product\n"
                 "init --file employees.csv --table dw.employee --output tidemark.yaml"},
    {"check", nullptr, command_check, .options = OPTION_BIT(OFFLINE),
     .summary = "Test the config, connections and grants, and print the DDL",
     .examples = "check tidemark.yaml\ncheck tidemark.yaml --offline"},
    {"run", nullptr, command_run,
     .options = OPTION_BIT(ONCE) | OPTION_BIT(DRY_RUN) | OPTION_BIT(LIMIT) | OPTION_BIT(AS_OF) |
                OPTION_BIT(ALLOW_DELETES) | OPTION_BIT(REFRESH_SCHEMAS) | REPORT_OPTIONS,
     .summary = "Keep the dimensions up to date",
     .examples = "run tidemark.yaml\nrun tidemark.yaml --once --set SET_MAX_DATE=2024-01-01\n"
                 "run tidemark.yaml --dry-run --limit 20"},
    {"status", nullptr, command_status, .options = REPORT_OPTIONS, .runs_no_query = true,
     .summary = "Show each dimension's state, lag, watermark and rejects",
     .examples = "status tidemark.yaml\nstatus tidemark.yaml --json"},
    {"history", nullptr, command_history, "TABLE KEY...", 2, UNLIMITED_OPERANDS,
     OPTION_BIT(AS_OF) | OPTION_BIT(KNOWN_AT) | OPTION_BIT(JSON), .runs_no_query = true,
     .summary = "Show the versions of one key",
     .examples = "history tidemark.yaml dw.customer 1001\nhistory dw.customer 1001 --as-of 2024-06-30"},
    {"verify", nullptr, command_verify,
     .options = OPTION_BIT(DIMENSION) | OPTION_BIT(LIMIT) | OPTION_BIT(REPAIR) | OPTION_BIT(YES), .runs_no_query = true,
     .summary = "Check a table for overlaps, empty versions and incorrect flags",
     .examples = "verify tidemark.yaml --dimension dw.customer\nverify tidemark.yaml --repair"},
    {"rejects", "list", command_rejects_list, "[ID...]", 0, UNLIMITED_OPERANDS, REJECT_OPTIONS, .runs_no_query = true,
     .summary = "List the events that could not be loaded", .examples = "rejects list tidemark.yaml --limit 10"},
    {"rejects", "show", command_rejects_show, "[ID...]", 0, UNLIMITED_OPERANDS, REJECT_OPTIONS, .runs_no_query = true,
     .summary = "Show the details of rejects", .examples = "rejects show tidemark.yaml 17"},
    {"rejects", "replay", command_rejects_replay, "[ID...]", 0, UNLIMITED_OPERANDS, REJECT_OPTIONS,
     .summary = "Retry rejects", .examples = "rejects replay tidemark.yaml --all"},
    {"rejects", "discard", command_rejects_discard, "[ID...]", 0, UNLIMITED_OPERANDS, REJECT_OPTIONS,
     .summary = "Delete rejects permanently", .examples = "rejects discard tidemark.yaml 17 18"},
    {"variables", "list", command_variables_list, "[NAME]", 0, 1, REPORT_OPTIONS, .runs_no_query = true,
     .summary = "Show the watermark and the other variables", .examples = "variables list tidemark.yaml"},
    {"variables", "set", command_variables_set, "NAME VALUE", 2, 2, REPORT_OPTIONS,
     .summary = "Change a variable's saved value",
     .examples = "variables set tidemark.yaml SET_MAX_DATE '2024-01-01 00:00:00'"},
    {"variables", "reset", command_variables_reset, "[NAME]", 0, 1, REPORT_OPTIONS,
     .summary = "Delete saved values, so that the initial values apply",
     .examples = "variables reset tidemark.yaml SET_MAX_DATE"},
    {"offsets", "show", command_offsets_show, .options = OFFSET_OPTIONS, .runs_no_query = true,
     .summary = "Show the stored offset of each partition", .examples = "offsets show tidemark.yaml"},
    {"offsets", "set", command_offsets_set, "earliest|latest|OFFSET|TIME", 1, 1,
     OFFSET_OPTIONS | OPTION_BIT(TOPIC) | OPTION_BIT(YES), .summary = "Set the offsets at which reading resumes",
     .examples = "offsets set tidemark.yaml earliest\noffsets set tidemark.yaml 1200 --partition 3"},
    {"reset", nullptr, command_reset, .options = OPTION_BIT(DIMENSION) | OPTION_BIT(KEEP_ROWS) | OPTION_BIT(YES),
     .summary = "Empty a dimension and delete its state, to reload it",
     .examples = "reset tidemark.yaml --dimension dw.customer"},
    {"prune", nullptr, command_prune, .options = OPTION_BIT(BEFORE) | OPTION_BIT(DIMENSION) | OPTION_BIT(YES),
     .one_of = OPTION_BIT(BEFORE), .summary = "Delete the side records that only very late events need",
     .examples = "prune tidemark.yaml --before 2023-01-01"},
    {"erase", nullptr, command_erase, "TABLE KEY...", 2, UNLIMITED_OPERANDS, OPTION_BIT(COLUMNS) | OPTION_BIT(YES),
     .runs_no_query = true, .summary = "Erase the data of one key permanently",
     .examples = "erase tidemark.yaml dw.customer 1001\nerase tidemark.yaml dw.customer 1001 --columns name,email"},
    {"migrate", nullptr, command_migrate, .options = OPTION_BIT(DRY_RUN) | OPTION_BIT(DIMENSION) | OPTION_BIT(YES),
     .summary = "Adopt changed policies and column names, from now on",
     .examples = "migrate tidemark.yaml --dry-run\nmigrate tidemark.yaml --dimension dw.customer"},
    {"produce", nullptr, command_produce, "[FILE|-]", 0, 1,
     OPTION_BIT(SCHEMA) | OPTION_BIT(KEY_SCHEMA) | OPTION_BIT(DIMENSION) | OPTION_BIT(TOPIC),
     .summary = "Send JSON lines to a dimension's topic, as Avro or JSON",
     .examples = "produce tidemark.yaml changes.jsonl --schema customer.avsc\n"
                 "produce tidemark.yaml --schema customer.avsc --key-schema key.avsc < changes.jsonl\n"
                 "produce tidemark.yaml orders.jsonl --dimension dw.shop_order --topic eu.orders"},
    {0},
};

uint64_t command_get_options(const Command *command) {
    uint64_t config_options = OPTION_BIT(SET) | OPTION_BIT(PARAMETERS) | OPTION_BIT(SECTION);
    return command->options | OPTION_BIT(LOG_FORMAT) | OPTION_BIT(HELP) |
           (command->without_config ? 0 : config_options);
}
