"""Prometheus metrics. They describe the whole service, so scraping any one API process is enough."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hmac import compare_digest
from itertools import accumulate

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString
from pydantic import SecretStr

from fanboard.api import health
from fanboard.api.callers import bearer_secret
from fanboard.api.service import Service
from fanboard_domain.board.reasons import Reason
from fanboard_domain.board.verdicts import Usage
from fanboard_domain.credentials import digest_of
from fanboard_domain.errors import FanboardError, Unauthorized
from fanboard_domain.messages import MODEL_MS_COUNT, MODEL_SECONDS_BUCKETS, model_bucket_count, outcome_count
from fanboard_domain.work.subtasks import SubtaskStatus
from store.storage import quotas
from store.tenants import usage
from store.webhooks import deliveries
from store.work import census


@dataclass
class _Scrape:
    """A part that is None could not be reached."""

    names_tenants: bool
    vitals: health.Vitals | None = None
    bills: dict[str, Usage] | None = None
    subtasks: dict[str, census.Census] = field(default_factory=dict)
    webhook_ages: dict[str, float] = field(default_factory=dict)
    standings: dict[str, quotas.Standing] = field(default_factory=dict)

    def collect(self) -> Iterator[Metric]:
        up = GaugeMetricFamily("fanboard_up", "Whether the API can reach a server.", labels=["server"])
        up.add_metric(["redis"], self.vitals is not None)
        up.add_metric(["postgres"], self.bills is not None)
        yield up
        if self.vitals:
            yield from _queues(self.vitals)
            yield from _verifier(self.vitals.counts)
        if self.names_tenants:
            yield from _bills(self.bills or {})
            yield from _subtasks(self.subtasks)
            yield _webhooks(self.webhook_ages)
            yield from _storage(self.standings)


def require_token(token: SecretStr | None, authorization: str | None) -> None:
    given = digest_of(bearer_secret(authorization))
    if token and not compare_digest(given, digest_of(token.get_secret_value())):
        raise Unauthorized("Send FANBOARD_METRICS_TOKEN, as `Authorization: Bearer ...`.")


async def scrape(service: Service) -> bytes:
    """With no token set, anyone may ask, and so gets only the figures of the whole service."""
    found = _Scrape(names_tenants=bool(service.settings.metrics_token))
    with suppress(FanboardError):
        found.vitals = await health.vitals(service)
    with suppress(FanboardError):
        found.bills = await service.database.read(None, usage.totals)
        if found.names_tenants:
            found.subtasks = await service.database.read(None, census.take)
            found.webhook_ages = await service.database.read(None, deliveries.waiting_seconds)
            found.standings = await service.database.read(None, quotas.standings)
    return generate_latest(found)


def _queues(vitals: health.Vitals) -> Iterator[Metric]:
    depth = GaugeMetricFamily("fanboard_queue_depth", "Batches that wait for a worker.", labels=["queue"])
    age = GaugeMetricFamily("fanboard_queue_age_seconds", "How long the oldest has waited.", labels=["queue"])
    served = GaugeMetricFamily("fanboard_queue_served", "Whether a worker is ready for it.", labels=["queue"])
    for queue, state in vitals.queues.items():
        depth.add_metric([queue], state.depth)
        age.add_metric([queue], state.age_seconds)
        served.add_metric([queue], state.has_worker)
    yield from (depth, age, served)
    since = vitals.seconds_since_sweep
    yield GaugeMetricFamily(
        "fanboard_last_sweep_age_seconds",
        "Time since the sweeper last finished; NaN before its first run.",
        float("nan") if since is None else since,
    )


def _verifier(counts: dict[str, int]) -> Iterator[Metric]:
    notes = CounterMetricFamily(
        "fanboard_notes", "Notes admitted, renewed, or rejected by reason.", labels=["outcome"]
    )
    for outcome in ("admitted", "renewed", *Reason):
        notes.add_metric([outcome], counts.get(outcome_count(outcome), 0))
    yield notes
    totals = accumulate(counts.get(model_bucket_count(bound), 0) for bound in MODEL_SECONDS_BUCKETS)
    yield HistogramMetricFamily(
        "fanboard_model_latency_seconds",
        "Time that the model takes over a batch of notes.",
        buckets=list(zip(map(floatToGoString, MODEL_SECONDS_BUCKETS), totals, strict=True)),
        sum_value=counts.get(MODEL_MS_COUNT, 0) / 1000,
    )


def _bills(bills: dict[str, Usage]) -> Iterator[Metric]:
    calls = CounterMetricFamily("fanboard_model_calls", "Calls to the summary model.", labels=["tenant"])
    tokens = CounterMetricFamily("fanboard_model_tokens", "Tokens of those calls.", labels=["tenant", "kind"])
    cost = CounterMetricFamily(
        "fanboard_model_cost_dollars", "Their cost, at litellm's prices.", labels=["tenant"]
    )
    for tenant, bill in bills.items():
        calls.add_metric([tenant], bill.calls)
        tokens.add_metric([tenant, "prompt"], bill.prompt_tokens)
        tokens.add_metric([tenant, "completion"], bill.completion_tokens)
        cost.add_metric([tenant], bill.cost)
    yield from (calls, tokens, cost)


def _subtasks(tenants: dict[str, census.Census]) -> Iterator[Metric]:
    counts = GaugeMetricFamily("fanboard_subtasks", "Tasks by status.", labels=["tenant", "status"])
    oldest = GaugeMetricFamily(
        "fanboard_oldest_blocked_seconds", "The longest that a task has been blocked.", labels=["tenant"]
    )
    for tenant, found in tenants.items():
        for status in SubtaskStatus:
            counts.add_metric([tenant, status], found.counts[status])
        oldest.add_metric([tenant], found.oldest_blocked_seconds)
    yield from (counts, oldest)


def _webhooks(ages: dict[str, float]) -> Metric:
    age = GaugeMetricFamily(
        "fanboard_webhook_age_seconds",
        "How long the oldest undelivered message has waited.",
        labels=["tenant"],
    )
    for tenant, seconds in ages.items():
        age.add_metric([tenant], seconds)
    return age


def _storage(standings: dict[str, quotas.Standing]) -> Iterator[Metric]:
    quota = GaugeMetricFamily("fanboard_quota_bytes", "A tenant's quota, if it has one.", labels=["tenant"])
    stored = GaugeMetricFamily(
        "fanboard_stored_bytes", "What it stored when last measured.", labels=["tenant"]
    )
    for tenant, standing in standings.items():
        quota.add_metric([tenant], standing.quota_bytes)
        stored.add_metric([tenant], standing.stored_bytes)
    yield from (quota, stored)
