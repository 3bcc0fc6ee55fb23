"""Five dimensions with different kinds of input, a chain of three with lookups, and the checks of their tables."""

import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from harness import model
from harness.debezium_envelopes import DEBEZIUM_SETTINGS, SQL_SERVER_SOURCE, EnvelopeProducer
from harness.model import MICROSECOND, Event
from harness.pipeline import ROW_SCHEMA, Pipeline
from harness.records import make_timestamp
from harness.star import Star, make_star_schema

KEY_COUNT, PARTITION_COUNT, EVENTS_PER_BATCH, BATCH_INTERVAL_SECONDS = 200, 3, 5, 0.1
STAR_EVENTS_PER_BATCH, STAR_EVENTS_PER_KEY_RANGE, STAR_KEY_RANGE_SIZE = 2, 40, 100
STAR_LEAD_EVENT_COUNTS = {"customer": 0, "account": 15, "sale": 30}
COMPACTION_SETTINGS = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "segment.ms": "60000"}
# The broker expires the state of a producer whose timestamps are old, and then stores its retries as duplicates.
START_TIME = datetime.now(UTC).replace(microsecond=0)


def make_recent_timestamp(seconds: int) -> datetime:
    return START_TIME + timedelta(seconds=seconds)


class EventGenerator:
    """Sends dated events, some late, to random partitions. Values repeat often, so a stale cache changes the table."""

    schema = ROW_SCHEMA

    def __init__(self, pipeline: Pipeline, seed: int) -> None:
        self.pipeline, self.table = pipeline, pipeline.dimension["table"]
        self.events: list[Event] = []
        self.rng = random.Random(f"{seed} {self.table}")
        self.lock = threading.Lock()

    def make_next_event(self, delay_seconds: int = 0) -> Event:
        index = len(self.events)
        values = None if self.rng.random() < 0.1 else (self.rng.choice(["a", "b", "c", None]),)
        return Event(
            self.rng.randrange(KEY_COUNT),
            make_recent_timestamp(index - delay_seconds) + index * MICROSECOND,
            values,
            message_time=make_recent_timestamp(index),
        )

    def send_dated_event(self, **options) -> None:
        self.events.append(self.make_next_event(self.rng.randrange(5 * KEY_COUNT) if self.rng.random() < 0.2 else 0))
        self.pipeline.send_events(self.events[-1:], partition=self.rng.randrange(PARTITION_COUNT), **options)

    def send_batch(self) -> None:
        for _ in range(EVENTS_PER_BATCH):
            self.send_dated_event()

    def count_messages(self) -> int:
        return len(self.events)

    def read_rows(self, query) -> list[tuple]:
        return query(f"select id, valid_from, valid_to, v from {self.table} order by 1, 2")

    def compute_expected_rows(self) -> list[tuple]:
        return model.compute_history(self.events)

    def check_table(self, query) -> None:
        history = self.read_rows(query)
        [(applied_count,)] = query("select sum(read - skipped) from tidemark.runs where dimension = %s", [self.table])
        assert applied_count == self.count_messages(), (
            f"{self.table}: {applied_count} messages applied, {self.count_messages()} sent"
        )
        mismatches = set(history) ^ set(expected := self.compute_expected_rows())
        assert not mismatches, (
            f"{self.table}: {len(mismatches)} rows differ from the model, including {sorted(mismatches, key=str)[:6]}"
        )
        assert len(history) == len(expected)


class ArrivalOrderGenerator(EventGenerator):
    """For a dimension in arrival order, where an event that is applied twice creates an extra version."""

    def send_batch(self) -> None:
        for _ in range(EVENTS_PER_BATCH):
            event = self.make_next_event()
            self.events.append(Event(event.key, event.message_time, event.values))
            self.pipeline.send_events(self.events[-1:])


class TransactionalGenerator(EventGenerator):
    def __init__(self, pipeline: Pipeline, seed: int) -> None:
        super().__init__(pipeline, seed)
        self.producer = pipeline.kafka.create_producer(
            {"transactional.id": pipeline.topic, "transaction.timeout.ms": 600_000}
        )

    def send_batch(self) -> None:
        self.producer.begin_transaction()
        for _ in range(EVENTS_PER_BATCH):
            self.send_dated_event(producer=self.producer)
        self.producer.commit_transaction()

    def send_aborted_transaction(self) -> None:
        with self.lock:
            self.producer.begin_transaction()
            for key in range(20):
                event = Event(key, make_recent_timestamp(len(self.events)), ("aborted",))
                self.pipeline.send_events([event], partition=key % PARTITION_COUNT, producer=self.producer)
            self.producer.flush()
            self.producer.abort_transaction()


class CompactedTopicGenerator(EventGenerator):
    """Each event has a unique message key. Padding messages share one key, so compaction removes only them."""

    padding_count = 0

    def send_batch(self) -> None:
        for _ in range(EVENTS_PER_BATCH):
            self.send_dated_event(key=uuid.uuid4().hex.encode())

    def send_padding_messages(self) -> None:
        for index in range(10 * PARTITION_COUNT):
            padding_row = {"id": 0, "op": "S", "updated_at": make_recent_timestamp(0)}
            self.pipeline.send(
                padding_row,
                key=b"padding",
                partition=index % PARTITION_COUNT,
                message_time=make_recent_timestamp(len(self.events)),
            )
            self.padding_count += 1

    def count_removed_padding(self) -> int:
        self.pipeline.kafka.flush()
        return self.padding_count - sum(
            message.key() == b"padding" for message in self.pipeline.kafka.read_messages(self.table)
        )


class DebeziumGenerator(EventGenerator):
    """Sends SQL Server changes: each update is a delete and an insert with the same log position.

    Adding a partition moves keys between partitions.
    """

    partition_count = PARTITION_COUNT

    def __init__(self, pipeline: Pipeline, seed: int) -> None:
        super().__init__(pipeline, seed)
        self.envelopes, self.message_count = EnvelopeProducer(pipeline, SQL_SERVER_SOURCE, v="string"), 0

    def send_batch(self) -> None:
        for _ in range(EVENTS_PER_BATCH):
            index, event = len(self.events), self.make_next_event()
            lsn = f"00000001:{index + 1:08x}:0001"
            position = {"commit_lsn": lsn, "change_lsn": lsn, "event_serial_no": 1}
            self.events.append(Event(event.key, make_timestamp(index), event.values))
            row = {"id": event.key, "v": event.values and event.values[0]}
            for operation in "dc" if event.values else "d":
                self.envelopes.send(operation, index, position, row, partition=event.key % self.partition_count)
                self.message_count += 1

    def count_messages(self) -> int:
        return self.message_count

    def add_partition(self) -> int:
        self.pipeline.kafka.add_partitions(self.table, self.partition_count + 1)
        with self.lock:
            self.partition_count += 1
        return self.partition_count - 1


class StarGenerator(EventGenerator):
    """Sends the events of one table of `star`.

    It moves through disjoint key ranges, and a parent leaves each range after its child does. No later event can then
    repair a row whose lookup update was lost.
    """

    def __init__(self, star: Star, table: str, seed: int) -> None:
        super().__init__(star.pipelines[table], seed)
        self.star, self.events, self.schema = star, star.events[table], make_star_schema(table)

    def send_batch(self) -> None:
        for _ in range(STAR_EVENTS_PER_BATCH):
            range_index = (len(self.events) + STAR_LEAD_EVENT_COUNTS[self.table]) // STAR_EVENTS_PER_KEY_RANGE
            first_key, message_time = range_index * STAR_KEY_RANGE_SIZE, make_recent_timestamp(len(self.events))
            self.star.send_random_event(self.rng, self.table, first_key, message_time=message_time)

    def read_rows(self, query) -> list[tuple]:
        return self.star.read_rows(query)[self.table]

    def compute_expected_rows(self) -> list[tuple]:
        return self.star.compute_expected_rows()[self.table]


class Workload:
    """A context manager that runs each generator in a background thread."""

    def __init__(self, create_pipeline, database, kafka, seed: int) -> None:
        def create_generator(
            generator_class: type[EventGenerator], table: str, topic_settings: dict | None = None, **dimension
        ) -> EventGenerator:
            kafka.create_topic(table, PARTITION_COUNT, topic_settings)
            return generator_class(
                create_pipeline(database=database, kafka=kafka, table=table, topic=table, **dimension), seed
            )

        self.transactional = create_generator(TransactionalGenerator, "transactional")
        self.compacted = create_generator(
            CompactedTopicGenerator, "compacted", COMPACTION_SETTINGS, skipped_when={"field": "op", "in": ["S"]}
        )
        arrival = create_generator(ArrivalOrderGenerator, "arrival", updated_at=None, columns={"updated_at": "ignore"})
        self.debezium = create_generator(DebeziumGenerator, "debezium", **DEBEZIUM_SETTINGS)
        self.star = Star(create_pipeline, database, kafka=kafka)
        self.star.customer.dimension["unknown_member"] = True
        self.generators = [
            create_generator(EventGenerator, "dated"),
            arrival,
            self.transactional,
            self.compacted,
            self.debezium,
            *(StarGenerator(self.star, table, seed) for table in self.star.pipelines),
        ]
        self._stopping = threading.Event()

    def add_foreign_keys(self) -> None:
        """One foreign key would block the removal of a parent row, and the other would delete its children."""
        for child, parent, action in (("account", "customer", "no action"), ("sale", "account", "cascade")):
            sql = f"alter table {child} add foreign key ({parent}_key) references {parent} on delete {action}"
            self.star.query(sql)

    def change_schema(self) -> None:
        """Switches to a new schema, which every process must fetch from the registry."""
        for generator in self.generators:
            generator.pipeline.use_schema(generator.schema | {"doc": uuid.uuid4().hex})

    def _send_until_stopped(self, generator: EventGenerator) -> None:
        while not self._stopping.wait(BATCH_INTERVAL_SECONDS):
            with generator.lock:
                generator.send_batch()

    def __enter__(self) -> Workload:
        self._executor = ThreadPoolExecutor(len(self.generators))
        self._futures = [self._executor.submit(self._send_until_stopped, generator) for generator in self.generators]
        return self

    def __exit__(self, *_) -> None:
        self._stopping.set()
        self._executor.shutdown()
        for future in self._futures:
            future.result()
