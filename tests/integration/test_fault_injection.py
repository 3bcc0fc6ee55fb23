"""Three processes load eight dimensions while faults are injected.

For a long run: tests/run integration -n0 -s -k fault_injection --faults=1000
"""

import time

from fault_injection.disk import FillableDisk
from fault_injection.injector import FaultInjector, wait_until_or_timeout
from fault_injection.workload import Workload


def test_fault_injection_causes_no_loss_or_duplicates(
    pytestconfig, create_postgres, create_broker, create_proxy, create_pipeline, enter_context
):
    seed, start_time = pytestconfig.getoption("seed"), time.monotonic()
    postgres, broker = create_postgres(), create_broker({"log.cleaner.backoff.ms": 200})
    database, proxy = postgres.create_database(), create_proxy(postgres.port)
    disk = enter_context(FillableDisk(postgres, database))
    workload = Workload(create_pipeline, database, broker.create_client(), seed)
    pipeline = workload.generators[0].pipeline
    pipeline.config |= {"postgres": database.get_url(port=proxy.port), "writers": 2}
    pipeline.config["dimensions"] = [generator.pipeline.dimension for generator in workload.generators]
    pipeline.config["kafka"]["session.timeout.ms"] = 1500

    injector = FaultInjector(pipeline, workload, postgres, broker, proxy, disk)
    # The foreign keys are added before the processes start, because ALTER TABLE could deadlock with a batch.
    for generator in workload.generators:
        generator.send_batch()
    pipeline.run_once()
    workload.add_foreign_keys()
    with workload:
        injector.runs += [injector.start_process() for _ in range(3)]
        for run in injector.runs:
            run.wait_for_output("started with")
        injector.inject_faults(seed, pytestconfig.getoption("faults"))
    proxy.clear_faults()
    for generator in workload.generators:
        generator.pipeline.wait_until_loaded()
    # After a timeout, check_table() reports the rows that differ.
    wait_until_or_timeout(workload.star.has_converged, 60)
    for run in injector.runs:
        run.stop()

    padding_read_count = database.query_value("select sum(skipped) from tidemark.runs")
    elapsed_seconds = time.monotonic() - start_time
    print(f"seed {seed}, {injector.injected_counts.total()} faults, {elapsed_seconds:.0f} s, tmpfs: {disk.is_mounted}")
    for name, count in injector.injected_counts.items():
        print(f"{name}: {count} injected, {injector.observed_counts[name]} observed")
    print(f"{sum(len(generator.events) for generator in workload.generators)} events")
    print(f"{padding_read_count} of {workload.compacted.padding_count} padding messages read")
    print(database.query_value("select sum(epoch) from tidemark.state_dimensions"), "claims")
    assert [name for name in injector.injected_counts if not injector.observed_counts[name]] == []
    assert pipeline.read_reject_reasons() == []
    for generator in workload.generators:
        generator.check_table(database.query)

    # Reload into an empty database. The topics now have all their offset gaps, and one ends in an aborted transaction.
    workload.transactional.send_aborted_transaction()
    empty_database = postgres.create_database()
    pipeline.config["postgres"] = empty_database.get_url()
    pipeline.run_once()
    for generator in workload.generators:
        generator.check_table(empty_database.query)
