"""A parent, a type 2 child and a fact table on three topics, with a reference model of their temporal join."""

import random
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from itertools import pairwise

import psycopg

from .model import Event, build_flat_timeline
from .pipeline import Pipeline
from .records import TIMESTAMP_TYPE, make_record_schema, make_timestamp

COMMON_FIELDS = {"id": "long", "updated_at": TIMESTAMP_TYPE, "op": "string"}
VALUE_FIELDS = {
    "customer": {"v": "string"},
    "account": {"v": "string", "customer_id": "long"},
    "sale": {"account_id": "long", "sold_at": TIMESTAMP_TYPE},
}
KEY_COUNTS = {"customer": 5, "account": 8, "sale": 30}
SECOND_COUNT = 40


def make_star_schema(name: str) -> dict:
    return make_record_schema("Row", **COMMON_FIELDS, **VALUE_FIELDS[name])


def compute_versions(events: list[Event]) -> dict[int, list[tuple]]:
    """Returns each key's versions as (start, end, *values)."""
    events_by_key = defaultdict(list)
    for event in events:
        events_by_key[event.key].append(event)
    return {key: build_flat_timeline(key_events).list_versions() for key, key_events in events_by_key.items()}


def find_member(versions: dict[int, list[tuple]], key: int | None, time: datetime | None) -> tuple | None:
    """Returns (key, start) of the version in force at `time`, which identifies it as a surrogate key does."""
    starts = [start for start, end, *_ in versions.get(key, []) if time and start <= time and (not end or time < end)]
    return (key, starts[0]) if starts else None


def join_versions(versions: list[tuple], parents: dict[int, list[tuple]]) -> list[tuple]:
    """Splits versions, whose last value is the parent's key, and appends the parent member to each part."""
    rows = []
    for start, end, *values in versions:
        boundaries = {time for parent in parents.get(values[-1], []) for time in parent[:2] if time}
        times = [start, *sorted(time for time in boundaries if start < time and (not end or time < end)), end]
        rows += [(first, last, *values, find_member(parents, values[-1], first)) for first, last in pairwise(times)]
    return rows


class Star:
    """The three pipelines share `config`, and record the events that they send."""

    def __init__(self, create_pipeline: Callable[..., Pipeline], database=None, **options) -> None:
        self.pipelines: dict[str, Pipeline] = {}
        self.events: dict[str, list[Event]] = {name: [] for name in VALUE_FIELDS}
        for name in VALUE_FIELDS:
            schema = make_star_schema(name)
            pipeline = create_pipeline(database=database, schema=schema, table=name, topic="unset", **options)
            database = pipeline.database
            pipeline.topic = pipeline.dimension["topic"] = f"{database.name}-{name}"
            pipeline.kafka.create_topic(pipeline.topic, 2, None)
            pipeline.use_schema(schema)
            self.pipelines[name] = pipeline
        self.customer, self.account, self.sale = self.pipelines.values()
        self.account.dimension["lookups"] = {"customer_key": {"dimension": "customer", "key": ["customer_id"]}}
        self.sale.dimension |= {
            "type": 1,
            "lookups": {"account_key": {"dimension": "account", "key": ["account_id"], "as_of": "sold_at"}},
        }
        self.config = self.customer.config | {"dimensions": [item.dimension for item in self.pipelines.values()]}
        for pipeline in self.pipelines.values():
            pipeline.config = self.config
        self.query, self.query_value = database.query, database.query_value
        self.start, self.run_once, self.run_command = self.sale.start, self.sale.run_once, self.sale.run_command

    def send(self, name: str, key: int, second: float, *values, message_time: datetime | None = None) -> None:
        """Sends a delete if there are no `values`. `message_time` defaults to the event's time."""
        event = Event(key, make_timestamp(second), values or None, message_time or make_timestamp(second))
        self.events[name].append(event)
        fields = dict(zip(VALUE_FIELDS[name], values, strict=False))
        row = {"id": key, "updated_at": event.time, "op": "U" if values else "D", **fields}
        self.pipelines[name].send(row, message_time=event.timestamp)

    def send_random_event(self, rng: random.Random, name: str, first_key: int = 0, **options) -> None:
        """Times are random, so most events are late. Some rows refer to no parent, or to one that never exists."""
        key, second = first_key + rng.randrange(KEY_COUNTS[name]), rng.randrange(SECOND_COUNT)
        parent_key_count = KEY_COUNTS["customer" if name == "account" else "account"]
        parent_key = rng.choice([None, *range(first_key, first_key + parent_key_count + 1)])
        values = {
            "customer": (rng.choice("ab"),),
            "account": (rng.choice("ab"), parent_key),
            "sale": (parent_key, make_timestamp(rng.randrange(SECOND_COUNT + 5))),
        }[name]
        if name == "sale":
            self.send(name, key, len(self.events[name]), *values, **options)
        else:
            self.send(name, key, second, *([] if rng.random() < 0.15 else values), **options)

    def compute_expected_rows(self) -> dict[str, list[tuple]]:
        customers = compute_versions(self.events["customer"])
        accounts = {
            key: join_versions(versions, customers)
            for key, versions in compute_versions(self.events["account"]).items()
        }
        sales = {event.key: event.values for event in sorted(self.events["sale"], key=lambda event: event.time)}
        return {
            "customer": [(key, *version) for key in sorted(customers) for version in customers[key]],
            "account": [(key, *version) for key in sorted(accounts) for version in accounts[key]],
            "sale": [(key, *values, find_member(accounts, *values)) for key, values in sorted(sales.items()) if values],
        }

    def read_rows(self, query: Callable | None = None) -> dict[str, list[tuple]]:
        """A surrogate key is replaced by its member, or by None if it is unresolved. A dangling one raises KeyError."""
        query = query or self.query

        def resolve_members(rows: list[tuple], parent: str) -> list[tuple]:
            members = {key: (id, start) for key, id, start in query(f"select scd_key, id, valid_from from {parent}")}
            return [(*row[:-1], (members | {None: None, -1: None})[row[-1]]) for row in rows]

        suffix = "where id is not null order by id, valid_from"
        accounts = query(f"select id, valid_from, valid_to, v, customer_id, customer_key from account {suffix}")
        sales = query("select id, account_id, sold_at, account_key from sale order by id")
        return {
            "customer": query(f"select id, valid_from, valid_to, v from customer {suffix}"),
            "account": resolve_members(accounts, "customer"),
            "sale": resolve_members(sales, "account"),
        }

    def assert_converged(self, query: Callable | None = None) -> None:
        actual_rows = self.read_rows(query)
        for name, expected_rows in self.compute_expected_rows().items():
            assert actual_rows[name] == expected_rows, name

    def has_converged(self) -> bool:
        try:
            return self.read_rows() == self.compute_expected_rows()
        except KeyError, psycopg.errors.UndefinedTable:
            return False
