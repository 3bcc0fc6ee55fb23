"""Events as SQL over a key number `k` and a time `t` in ms, so that tidemark and the baselines get the same ones."""

from dataclasses import dataclass, field, replace

START_MICROS = 1_577_836_800_000_000
MICROS_SQL = f"({START_MICROS} + t * 1000)"
TIMESTAMP_SQL = "(timestamptz '2020-01-01 00:00+00' + t * interval '1 ms')"
AVRO_TYPES = {
    "bigint": "long",
    "text": "string",
    "uuid": {"type": "string", "logicalType": "uuid"},
    "timestamptz": {"type": "long", "logicalType": "timestamp-micros"},
}
ZONED_TIMESTAMP = {"type": "string", "connect.name": "io.debezium.time.ZonedTimestamp"}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    value: str

    def build_wire_field(self) -> tuple[str, str]:
        """Returns the bench_feed type code and the SQL expression of the Avro value."""
        if self.type == "timestamptz":
            return "l", f"(extract(epoch from {self.value}) * 1000000)::bigint"
        return "l" if self.type == "bigint" else "s", self.value


def make_required_record_schema(name: str, fields: dict) -> dict:
    return {
        "type": "record",
        "name": name,
        "fields": [{"name": n, "type": field_type} for n, field_type in fields.items()],
    }


CUSTOMER_COLUMNS = (
    Column("name", "text", "'Customer Name ' || k"),
    Column("email", "text", "'user' || k || '@example.com'"),
    Column("phone", "text", "'+1-555-' || lpad(t::text, 8, '0')"),
    Column("address", "text", "t % 9973 || ' Long Street'"),
    Column("city", "text", "'City ' || t % 997"),
    Column("country", "text", "'C' || t % 50"),
    Column("segment", "text", "'seg' || t % 5"),
    Column("balance", "bigint", "t * 7"),
)


@dataclass(frozen=True)
class RowFormat:
    """The columns of a row, its message format, and extra dimension settings."""

    key: tuple[Column, ...] = (Column("id", "bigint", "k"),)
    values: tuple[Column, ...] = CUSTOMER_COLUMNS
    uses_envelope: bool = False
    is_json: bool = False
    has_zoned_timestamps: bool = False  # `updated_at` is text, as Debezium writes a timestamptz
    dimension: dict = field(default_factory=dict)

    def with_settings(self, **settings) -> RowFormat:
        return replace(self, dimension=self.dimension | settings)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (*self.key, *self.values, Column("updated_at", "timestamptz", TIMESTAMP_SQL))

    def build_settings(self) -> dict:
        defaults = {"key": [column.name for column in self.key], "updated_at": "updated_at"}
        if self.is_json:
            defaults["serialization"] = "json"
        return defaults | ({"format": "debezium"} if self.uses_envelope else {}) | self.dimension

    def build_schema(self) -> dict:
        types = AVRO_TYPES | ({"timestamptz": ZONED_TIMESTAMP} if self.has_zoned_timestamps else {})
        row = make_required_record_schema("Value", {column.name: types[column.type] for column in self.columns})
        if not self.uses_envelope:
            return row
        strings = dict.fromkeys(
            ["version", "connector", "name", "snapshot", "db", "sequence", "schema", "table"], "string"
        )
        source = make_required_record_schema(
            "Source", strings | dict.fromkeys(["ts_ms", "ts_us", "txId", "lsn"], "long")
        )
        images = {"before": ["null", row], "after": ["null", "Value"]}
        return make_required_record_schema("Envelope", images | {"source": source, "op": "string", "ts_ms": "long"})

    def list_wire_fields(self) -> list[tuple[str, str]]:
        """Returns the bench_feed type code and the SQL expression of each Avro field."""
        if self.is_json:
            members = ", ".join(f"'{column.name}', {column.value}" for column in self.columns)
            return [("j", f"json_strip_nulls(json_build_object({members}))")]
        updated_at = ("s", f"to_json({TIMESTAMP_SQL}) #>> '{{}}'") if self.has_zoned_timestamps else ("l", MICROS_SQL)
        row = [*(column.build_wire_field() for column in self.columns[:-1]), updated_at]
        if not self.uses_envelope:
            return row
        strings = ["'3.7.1.Final'", "'postgresql'", "'crm'", "'false'", "'shop'", "'[' || t || ']'", "'public'", "'c'"]
        source = [("s", text) for text in strings] + [
            ("l", n) for n in (f"{MICROS_SQL} / 1000", MICROS_SQL, "t + 1", "t + 1")
        ]
        return [("l", "0"), ("l", "1"), *row, *source, ("s", "'u'"), ("l", f"{MICROS_SQL} / 1000")]

    def build_select_sql(self, events: EventSeries) -> str:
        values = ", ".join(f"({column.value})::{column.type} as {column.name}" for column in self.columns)
        return f"select {values} from ({events.sql}) e"

    def build_column_definitions(self) -> str:
        return ", ".join(f"{column.name} {column.type}" for column in self.columns)


@dataclass(frozen=True)
class EventSeries:
    count: int
    key: str = "n"
    time_ms: str = "n"

    @property
    def sql(self) -> str:
        numbers = f"(select generate_series(0, {self.count - 1}::bigint) n) s"
        return f"select ({self.key})::bigint k, ({self.time_ms})::bigint t from {numbers}"


def make_initial_load(key_count: int) -> EventSeries:
    return EventSeries(key_count)


def make_random_changes(key_count: int, count: int, start_index: int | None = None) -> EventSeries:
    """Changes to random keys. Their times are even, which leaves odd times for late events."""
    first_index = key_count if start_index is None else start_index
    return EventSeries(count, f"abs(hashint8extended(n + {first_index}, 1)) % {key_count}", f"2 * ({first_index} + n)")


def make_sequential_changes(key_count: int, count: int | None = None) -> EventSeries:
    """One change to each of `count` keys spread over the table, in key order."""
    count = count or key_count
    return EventSeries(count, f"n * {key_count // count}", f"2 * ({key_count} + n)")


def make_partly_late_changes(key_count: int, count: int) -> EventSeries:
    """Random changes, of which every tenth is older than the latest change of its key."""
    in_order = make_random_changes(key_count, count)
    late_key = f"abs(hashint8extended(n / 2 + {key_count}, 1)) % {key_count}"
    key = f"case when n % 10 = 9 then {late_key} else {in_order.key} end"
    return EventSeries(
        count, key, f"case when n % 10 = 9 then 2 * ({key_count} + n / 2) - 1 else {in_order.time_ms} end"
    )
