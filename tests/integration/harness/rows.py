"""Builds and sends rows of the default schema."""

from collections.abc import Iterable
from datetime import datetime

from .pipeline import Pipeline
from .records import make_timestamp

BATCH_SIZES = {"one batch": 50000, "single events": 1}


def make_row(key, value, second: float) -> dict:
    return {"id": key, "v": value, "updated_at": make_timestamp(second)}


def send_keys(pipeline: Pipeline, keys: Iterable, value: str = "a", **options) -> None:
    """Sends one row for each of `keys`, all with the same value and time."""
    pipeline.send(*(make_row(key, value, 1) for key in keys), **options)


def make_date(day: float) -> datetime:
    """Returns the start of `day`, where day 1 is 2020-01-01 UTC. A fraction adds a time of day."""
    return make_timestamp((day - 1) * 86400)


def make_change(key: int, day: float, v: str | None = None, **fields) -> dict:
    return {"id": key, "updated_at": make_date(day), "v": v, **fields}


def make_delete(key: int, day: float) -> dict:
    return make_change(key, day, op="D")


def load_rows(pipeline: Pipeline, *rows: dict, expected_status: int = 0) -> str:
    """Sends `rows` to partition 0, runs `tidemark run --once` and returns its output."""
    pipeline.send(*rows, partition=0)
    return pipeline.run_once(expected_status=expected_status).output
