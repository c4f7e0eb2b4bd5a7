"""When a schedule is due, and how to say that in words."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

from cronsim import CronSim

from retinue.config.sections.triggers import TriggerSettings, interval_of
from retinue.core.types.automation import Schedule

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


def times_after(settings: TriggerSettings, after: datetime, last: datetime | None = None) -> Iterator[datetime]:
    """Yield the due times after a moment, in UTC. An interval keeps in step with `last`, an earlier due time."""
    if settings.every:
        step, time = interval_of(settings.every), last or after
        time += (after - time) // step * step
        while True:
            yield (time := time + step)
    elif settings.at:
        given = datetime.fromisoformat(settings.at)
        if (time := given.replace(tzinfo=given.tzinfo or settings.zone).astimezone(UTC)) > after:
            yield time
    elif settings.schedule:
        for local in CronSim(settings.schedule, after.astimezone(settings.zone)):
            # Around a clock change, the library can give one moment twice, or one that has passed.
            if (time := local.astimezone(UTC)) > after:
                yield (after := time)


def schedule_of(settings: TriggerSettings, next_time: datetime | None) -> Schedule:
    """Describe a trigger that is next due at this time."""
    times = [next_time, *islice(times_after(settings, next_time), 4)] if next_time else []
    return Schedule(when=_in_words(settings), next_times=[time.astimezone(settings.zone) for time in times])


def _in_words(settings: TriggerSettings) -> str:
    if settings.every:
        seconds = interval_of(settings.every).total_seconds()
        unit, size = next((each for each in _UNITS if seconds % each[1] == 0), _UNITS[-1])
        return f"Every {unit}" if seconds == size else f"Every {seconds / size:g} {unit}s"
    if settings.at:
        time = next(times_after(settings, datetime.fromtimestamp(0, UTC))).astimezone(settings.zone)
        return f"Once, on {time:%A} {time.day} {time:%B %Y at %H:%M} ({settings.timezone})"
    if settings.schedule:
        return f"{CronSim(settings.schedule, datetime.now(UTC)).explain()} ({settings.timezone})"
    return f"At each delivery to /webhooks/triggers/{settings.webhook}"
