"""Benchmark results, formatted as one Markdown table of the medians and ranges over all samples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median

HEADER = "| Work | Events/s | Against | Result | Samples | Target |\n|---|--:|---|--:|--:|--:|"


@dataclass
class Comparison:
    name: str
    baseline: str
    event_count: int | None  # None if a rate is meaningless
    seconds: float
    baseline_seconds: float
    target: float | None = None  # the minimum of baseline_seconds / seconds


@dataclass
class Measurement:
    name: str
    value: float
    unit: str
    target: float | None = None  # the maximum value


type Results = Iterator[Comparison | Measurement]


def format_number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 10 else f"{value:.2g}"


def format_target(text: str, is_met: bool) -> str:
    return text if is_met else f"**{text}**"


def format_comparison(samples: list[Comparison]) -> list[str]:
    first = samples[0]
    ratios = [sample.baseline_seconds / sample.seconds for sample in samples]
    rate = format_number(median(first.event_count / sample.seconds for sample in samples)) if first.event_count else ""
    result = f"{median(ratios):.2f}x" + (f" ({min(ratios):.2f} to {max(ratios):.2f})" if ratios[1:] else "")
    target = format_target(f"{first.target:g}x", median(ratios) >= first.target) if first.target else ""
    return [first.name, rate, first.baseline, result, str(len(samples)), target]


def format_measurement(samples: list[Measurement]) -> list[str]:
    first, value = samples[0], median(sample.value for sample in samples)
    target = format_target(f"at most {format_number(first.target)}", value <= first.target) if first.target else ""
    return [first.name, "", "", f"{format_number(value)} {first.unit}".strip(), str(len(samples)), target]


def format_rows(results: Iterable[Comparison | Measurement]) -> str:
    """Results with the same name and baseline are samples of one row. A missed target is in bold."""
    samples_by_row = defaultdict(list)
    for result in results:
        samples_by_row[result.name, getattr(result, "baseline", None)].append(result)
    rows = (
        format_comparison(samples) if baseline else format_measurement(samples)
        for (_, baseline), samples in samples_by_row.items()
    )
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
