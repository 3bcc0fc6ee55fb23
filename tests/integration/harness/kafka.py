"""A Kafka client that administers topics, and produces and consumes raw messages."""

import uuid
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec

from .process import TIMEOUT_SECONDS, wait_until


class Kafka:
    def __init__(self, address: str) -> None:
        self.address = address
        self._settings = {"bootstrap.servers": address, "log_level": 2, "reconnect.backoff.max.ms": 200}
        self._failures: list[KafkaError] = []
        self.admin = AdminClient(self._settings)
        self._producer = self.create_producer()

    def create_producer(self, settings: dict | None = None) -> Producer:
        """Returns a new producer. If `settings` has a `transactional.id`, it is ready for begin_transaction()."""
        delivery_settings = {
            "enable.idempotence": True,
            "delivery.report.only.error": True,
            "on_delivery": self._record_delivery_failure,
        }
        producer = Producer(self._settings | delivery_settings | (settings or {}))
        if "transactional.id" in (settings or {}):
            producer.init_transactions(TIMEOUT_SECONDS)
        return producer

    def _record_delivery_failure(self, error: KafkaError, _: Message) -> None:
        # Aborting a transaction purges its unsent messages.
        if error.code() not in (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT):
            self._failures.append(error)

    def send(self, topic: str, value: bytes | None, key: bytes | None = None, **options: Any) -> None:
        """Enqueues a message; flush() delivers it. Options: `partition`, `timestamp` (ms), `headers`, `producer`."""
        producer = options.pop("producer", self._producer)
        try:
            producer.produce(topic, value, key, **options)
        except BufferError:
            producer.flush(TIMEOUT_SECONDS)
            producer.produce(topic, value, key, **options)

    def flush(self) -> None:
        unsent_count = self._producer.flush(TIMEOUT_SECONDS)
        failures, self._failures = self._failures, []
        assert not unsent_count and not failures, f"{unsent_count} messages are unsent; failures: {failures[:3]}"

    def create_topic(self, topic: str, partition_count: int = 1, settings: dict | None = None) -> None:
        self.admin.create_topics([NewTopic(topic, partition_count, config=settings or {})])[topic].result()
        self._wait_for_partitions(topic, partition_count)

    def add_partitions(self, topic: str, partition_count: int) -> None:
        self.admin.create_partitions([NewPartitions(topic, partition_count)])[topic].result()
        self._wait_for_partitions(topic, partition_count)

    def delete_topic(self, topic: str) -> None:
        self.flush()
        self.admin.delete_topics([topic])[topic].result()
        wait_until(lambda: not self.list_partitions(topic), f"the deletion of topic {topic}")
        # The old producer's sequence numbers are invalid for a recreated topic.
        self._producer = self.create_producer()

    def recreate_topic(self, topic: str, partition_count: int = 1) -> None:
        self.delete_topic(topic)
        self.create_topic(topic, partition_count)

    def delete_records(self, topic: str, partition: int, before_offset: int) -> None:
        """Simulates retention by deleting the messages below `before_offset`."""
        self.flush()
        for future in self.admin.delete_records([TopicPartition(topic, partition, before_offset)]).values():
            future.result()

    def list_partitions(self, topic: str) -> list[int]:
        return sorted(self.admin.list_topics(topic, TIMEOUT_SECONDS).topics[topic].partitions)

    def get_end_offsets(self, topic: str) -> dict[int, int]:
        requests = {TopicPartition(topic, partition): OffsetSpec.latest() for partition in self.list_partitions(topic)}
        futures = self.admin.list_offsets(requests) if requests else {}
        return {topic_partition.partition: future.result().offset for topic_partition, future in futures.items()}

    def read_messages(self, topic: str) -> list[Message]:
        """Returns every committed message, ordered by partition and offset."""
        remaining_partitions = self.list_partitions(topic)
        settings = {"group.id": uuid.uuid4().hex, "enable.partition.eof": True, "enable.auto.commit": False}
        consumer = Consumer(self._settings | settings | {"fetch.wait.max.ms": 10})
        messages = []
        try:
            consumer.assign([TopicPartition(topic, partition, -2) for partition in remaining_partitions])
            while remaining_partitions:
                message = consumer.poll(TIMEOUT_SECONDS)
                assert message is not None, f"polling topic {topic} timed out after {TIMEOUT_SECONDS:g} s"
                if not message.error():
                    messages.append(message)
                elif message.error().code() == KafkaError._PARTITION_EOF:
                    remaining_partitions = [
                        partition for partition in remaining_partitions if partition != message.partition()
                    ]
                else:
                    raise KafkaException(message.error())
        finally:
            consumer.close()
        return sorted(messages, key=lambda message: (message.partition(), message.offset()))

    def _wait_for_partitions(self, topic: str, partition_count: int) -> None:
        def has_all_partitions() -> bool:
            try:
                return len(self.get_end_offsets(topic)) == partition_count
            except KafkaException:
                return False

        wait_until(has_all_partitions, f"{partition_count} partitions of topic {topic}")
        self._producer.list_topics(topic, TIMEOUT_SECONDS)
