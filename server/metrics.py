"""What one server counts, for Prometheus. No label holds a user's text."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

_BUCKETS_S = (1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.tick_s = Histogram("redair_tick_seconds", "Time to answer a tick.", buckets=_BUCKETS_S, registry=registry)
        self.refusals = Counter("redair_refusals", "Requests refused.", ["code"], registry=registry)
        self.exercises = Gauge("redair_exercises", "Exercises held.", ["state"], registry=registry)
        self.watchers = Gauge("redair_watchers", "Open Watch streams.", registry=registry)

    def text(self) -> str:
        return generate_latest(self._registry).decode()
