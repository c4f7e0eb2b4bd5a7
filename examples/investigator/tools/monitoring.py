"""Prometheus and Alertmanager, at PROMETHEUS_URL and ALERTMANAGER_URL."""

import json
import os
from datetime import UTC, datetime, timedelta
from typing import Annotated

import aiohttp
from pydantic import Field

from retinue import ToolError, tool

MOST_SERIES = 30
POINTS = 30
Minutes = Annotated[int, Field(ge=1, le=7 * 24 * 60)]


async def _request(method, url, **options):
    async with aiohttp.ClientSession() as http, http.request(method, url, **options) as response:
        text = await response.text()
    if 400 <= response.status < 500:
        raise ToolError(f"It answered {response.status}: {text[:1000]}")
    response.raise_for_status()
    return json.loads(text)


async def _prometheus(path, **params):
    base = os.environ.get("PROMETHEUS_URL", "http://127.0.0.1:9090").rstrip("/")
    return (await _request("GET", f"{base}/api/v1/{path}", params=params))["data"]


def _first(items):
    return {"total": len(items), "shown": items[:MOST_SERIES]}


@tool(idempotent=True, timeout=30)  # it only reads, so an agent on call runs it unasked
async def query(promql: str):
    """Evaluate a PromQL expression now."""
    found = await _prometheus("query", query=promql)
    return _first(found["result"]) if found["resultType"] in ("vector", "matrix") else found["result"]


@tool(idempotent=True, timeout=30)
async def query_range(promql: str, minutes: Minutes = 60):
    """Evaluate a PromQL expression over the last minutes, to see when it changed. Times are UTC."""
    end, seconds = datetime.now(UTC).timestamp(), minutes * 60
    found = await _prometheus("query_range", query=promql, start=end - seconds, end=end, step=seconds / POINTS)
    for series in found["result"]:
        points = series.get("values", [])
        series["values"] = {f"{datetime.fromtimestamp(time, UTC):%m-%d %H:%M:%S}": value for time, value in points}
    return _first(found["result"])


@tool(idempotent=True, timeout=30)
async def alert_rule(alertname: str):
    """The expression of the rule that fires an alert, and the seconds for which it must hold."""
    groups = (await _prometheus("rules", type="alert"))["groups"]
    rules = [rule for group in groups for rule in group["rules"] if rule["name"] == alertname]
    return [{key: rule.get(key) for key in ("query", "duration", "state")} for rule in rules]


@tool(idempotent=True, timeout=30)
async def failing_targets():
    """The scrape targets that are down, each with its last error."""
    targets = (await _prometheus("targets", state="active"))["activeTargets"]
    return _first([{"labels": t["labels"], "error": t["lastError"]} for t in targets if t["health"] == "down"])


@tool(writes=True, timeout=30)  # it asks first
async def silence(labels: Annotated[dict[str, str], Field(min_length=1)], minutes: Minutes, reason: str):
    """Silence the alerts that have all these labels, in Alertmanager."""
    base, now = os.environ.get("ALERTMANAGER_URL", "http://127.0.0.1:9093").rstrip("/"), datetime.now(UTC)
    body = {
        "matchers": [{"name": name, "value": value, "isRegex": False} for name, value in labels.items()],
        "startsAt": now.isoformat(),
        "endsAt": (now + timedelta(minutes=minutes)).isoformat(),
        "createdBy": "investigator",
        "comment": reason,
    }
    return await _request("POST", f"{base}/api/v2/silences", json=body)
