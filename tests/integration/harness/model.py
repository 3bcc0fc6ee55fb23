"""A reference model of a type 2 table with only tracked columns. It shares no code with tidemark."""

import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from .records import make_timestamp

MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Event:
    key: object
    time: datetime | None  # None for a tombstone
    values: tuple | None  # None for a delete
    message_time: datetime | None = None  # the Kafka timestamp, if it differs from `time`
    position: int | None = None  # Debezium log position; None for a snapshot row or a tombstone
    transaction: int | None = None

    @property
    def timestamp(self) -> datetime:
        return self.message_time or self.time


class Timeline:
    """The times at which a key's state changes, each with the new state: its values, or None if deleted."""

    def __init__(self) -> None:
        self.boundaries: list[tuple[datetime, tuple | None]] = []

    def get_last_boundary(self) -> datetime | None:
        return self.boundaries[-1][0] if self.boundaries else None

    def set_state(self, time: datetime, state: tuple | None) -> None:
        if time == self.get_last_boundary():
            self.boundaries.pop()
        if state != (self.boundaries[-1][1] if self.boundaries else None):
            self.boundaries.append((time, state))

    def list_versions(self) -> list[tuple]:
        ends = [time for time, _ in self.boundaries[1:]] + [None]
        periods = zip(self.boundaries, ends, strict=False)
        return [(start, end, *state) for (start, state), end in periods if state is not None]


def build_flat_timeline(events: list[Event]) -> Timeline:
    events_by_time: dict[datetime, list[Event]] = {}
    for event in events:
        if time := event.time or max(events_by_time, default=None):
            events_by_time.setdefault(time, []).append(event)

    timeline, times = Timeline(), sorted(events_by_time)
    for index, time in enumerate(times):
        state, delete = None, None
        for event in events_by_time[time]:
            if event.values is not None:
                state, delete = event.values, None
            elif state is not None:
                delete = delete or event
        timeline.set_state(time, state)
        # A delete with the same time as its row must not erase the row, so it takes effect at its message timestamp.
        if delete:
            timeline.set_state(min([max(delete.timestamp, time + MICROSECOND), *times[index + 1 : index + 2]]), None)
    return timeline


def build_debezium_timeline(events: list[Event]) -> Timeline:
    timeline, transaction_by_time = Timeline(), {}
    last_snapshot_time = last_position = max_time = None
    follows_row = False
    for event in events:
        if event.time is None:
            is_new = follows_row
        elif event.position is None:
            is_new = last_snapshot_time is None or event.time > last_snapshot_time
            last_snapshot_time = event.time if is_new else last_snapshot_time
        else:
            is_new = last_position is None or event.position > last_position or event.time > max_time
            if is_new:
                last_position, max_time = event.position, max(event.time, max_time or event.time)
        follows_row = event.values is not None
        if not is_new:
            continue

        time, boundary = event.time or event.message_time, timeline.get_last_boundary()
        if boundary and time <= boundary:
            is_same_transaction = event.transaction is not None and event.transaction == transaction_by_time[boundary]
            time = boundary if is_same_transaction else boundary + MICROSECOND
        transaction_by_time[time] = event.transaction
        timeline.set_state(time, event.values)
    return timeline


def compute_history(events: Iterable[Event], *, debezium: bool = False) -> list[tuple]:
    """Returns the sorted rows (key, valid_from, valid_to, *values) for `events`, given in arrival order."""
    events_by_key = defaultdict(list)
    for event in events:
        events_by_key[event.key].append(event)
    build_timeline = build_debezium_timeline if debezium else build_flat_timeline
    return [
        (key, *version)
        for key in sorted(events_by_key)
        for version in build_timeline(events_by_key[key]).list_versions()
    ]


def generate_flat_events(seed: int, event_count: int, key_count: int, *, distinct_dates: bool = False) -> list[Event]:
    """Returns changes, unchanged rows, deletes and late events; without `distinct_dates`, also ties and tombstones.

    With `distinct_dates`, the history is independent of arrival order, and therefore of partitioning.
    """
    rng, events = random.Random(seed), []
    for index in range(event_count):
        second = index - (rng.randrange(5 * key_count) if rng.random() < 0.2 else 0)
        time = (
            make_timestamp(second) + index * MICROSECOND
            if distinct_dates
            else make_timestamp(second - second % key_count)
        )
        values = None if rng.random() < 0.1 else (rng.choice(["a", "b", "c", "", None]),)
        if values is None and not distinct_dates and rng.random() < 0.5:
            time = None
        events.append(Event(rng.randrange(key_count), time, values, message_time=make_timestamp(index)))
    return events
