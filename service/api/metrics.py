"""Prometheus metrics, in a registry of each server's own."""

from contextlib import AbstractContextManager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("wordpatch_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.latency = Histogram(
            "wordpatch_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=registry
        )
        self.stages = Histogram(
            "wordpatch_stage_seconds", "Time in each stage.", ["stage"], buckets=_SECONDS, registry=registry
        )
        self.batch_sizes = Histogram(
            "wordpatch_batch_queries", "Queries encoded together.", buckets=(1, 2, 4, 8, 16, 32), registry=registry
        )
        self.queued = Gauge("wordpatch_queued_queries", "Queries waiting for the encoder.", registry=registry)
        self.size = Gauge("wordpatch_collection_size", "What the collection holds.", ["kind"], registry=registry)

    def timed(self, stage: str) -> AbstractContextManager[object]:
        return self.stages.labels(stage).time()
