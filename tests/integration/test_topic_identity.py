"""Stored offsets are valid only for the topic that they were read from."""

from harness.rows import send_keys


def test_recreated_topic_with_a_transaction_marker_at_the_last_offset_stops_dimension(create_pipeline):
    pipeline = create_pipeline(partition_count=1)
    send_keys(pipeline, range(5))
    pipeline.run_once()
    pipeline.kafka.recreate_topic(pipeline.topic)
    producer = pipeline.kafka.create_producer({"transactional.id": pipeline.topic})
    for keys in (range(10, 14), range(14, 20)):
        producer.begin_transaction()
        send_keys(pipeline, keys, producer=producer)
        producer.commit_transaction()
    pipeline.assert_run_stops("offsets set")
    assert pipeline.query_value("select count(*) from dim") == 5


def test_quickly_recreated_and_refilled_topic_stops_a_running_process(create_pipeline):
    pipeline = create_pipeline(partition_count=1)
    send_keys(pipeline, range(5))
    daemon = pipeline.start()
    pipeline.wait_until_loaded(daemon)
    pipeline.kafka.recreate_topic(pipeline.topic)
    send_keys(pipeline, range(10, 20))
    pipeline.kafka.flush()
    daemon.assert_stopped("offsets set")
    assert pipeline.query_value("select count(*) from dim") == 5


def test_another_topic_for_the_same_table_stops_dimension(pipeline, create_pipeline):
    send_keys(pipeline, [1])
    pipeline.run_once()
    other_pipeline = create_pipeline()
    other_pipeline.config["postgres"] = pipeline.config["postgres"]
    send_keys(other_pipeline, [2])
    other_pipeline.assert_run_stops(pipeline.topic, "offsets set")
    other_pipeline.run_command("offsets set", "earliest", "--yes")
    other_pipeline.run_once()
    assert pipeline.query_value("select count(*) from dim") == 2
