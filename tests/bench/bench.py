"""Times tidemark and its baselines on the same events, against real Kafka and PostgreSQL with fsync on."""

import argparse

import comparisons
import personal_data
import report
import scenarios
import snapshots
import sources
import star
import topics
from environment import BenchmarkEnvironment

GROUPS = {
    "type2": comparisons.compare_type_2,
    "variants": comparisons.compare_event_variants,
    "type1": comparisons.compare_type_1,
    "tools": comparisons.compare_with_tools,
    "snapshot": snapshots.compare_snapshots,
    "late": scenarios.measure_late_event,
    "extracts": comparisons.compare_extracts,
    "sources": sources.compare_sources,
    "forms": comparisons.compare_dimension_settings,
    "decoding": comparisons.compare_decoding,
    "shapes": scenarios.measure_workload_variants,
    "sizes": scenarios.measure_extreme_sizes,
    "latency": scenarios.measure_latency,
    "large": scenarios.measure_large_table,
    "star": star.measure_star,
    "topics": topics.measure_topics,
    "many": topics.measure_many_dimensions,
    "personal": personal_data.measure_personal_data,
    "steady": scenarios.measure_sustained_load,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
    parser.add_argument(
        "--size", type=int, default=1_000_000, help="number of keys, and of changes after the initial load"
    )
    parser.add_argument("--rounds", type=int, default=3, help="number of rounds; medians are reported")
    options = parser.parse_args()
    if unknown := set(options.groups) - GROUPS.keys():
        parser.error(f"unknown group: {', '.join(unknown)}")
    print(report.HEADER)
    with BenchmarkEnvironment() as environment:
        for name in options.groups or GROUPS:
            results = [result for _ in range(options.rounds) for result in GROUPS[name](environment, options.size)]
            print(report.format_rows(results), flush=True)


if __name__ == "__main__":
    main()
