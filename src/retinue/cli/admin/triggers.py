"""What `retinue triggers` and `retinue channels` do: through a server's API, or as the owner on its database."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from datetime import datetime
from typing import TYPE_CHECKING, TypeAlias, TypeVar, cast

from retinue.cli import exit_codes
from retinue.cli.bootstrap import with_app
from retinue.cli.session.lookup import ambiguous_id, is_id_prefix
from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.core.errors import NotFound, UsageError, suggest
from retinue.core.ids import now
from retinue.core.json_text import JsonObject
from retinue.core.text import load_json
from retinue.core.types.automation import ChannelInfo, DeliveryInfo, TriggerInfo, TriggerRun

if TYPE_CHECKING:
    from retinue import Client
    from retinue.automations.notices.user_channels import UserChannels
    from retinue.automations.triggers.user_triggers import UserTriggers
    from retinue.client import automations

Triggers: TypeAlias = "automations.Triggers | UserTriggers"
Channels: TypeAlias = "automations.Channels | UserChannels"
Item = TypeVar("Item", TriggerInfo, ChannelInfo)


class Commands:
    """Each method is a command, and returns its exit status."""

    def __init__(self, terminal: Terminal, url: str | None, *, as_json: bool) -> None:
        self._terminal = terminal
        self._url = url
        self._as_json = as_json

    def list_triggers(self) -> int:
        async def job(triggers: Triggers, _: Channels) -> None:
            found = await triggers.all()
            if self._as_json:
                self._terminal.print_items(found)
            elif found:
                self._table(("ID", "AGENT", "NAME", "NEXT", "LAST RUN", "WHEN"), [*map(_trigger_row, found)])
            else:
                self._terminal.note("There are no triggers. Those in agents' files appear once a server has read them.")

        return self._run(job)

    def show(self, text: str, limit: int) -> int:
        async def job(triggers: Triggers, _: Channels) -> None:
            trigger = await _find_trigger(triggers, text)
            runs = (await triggers.runs(trigger.id, limit)).items
            deliveries = (await triggers.deliveries(trigger.id, limit)).items
            if self._as_json:
                past = {"runs": [run.to_dict() for run in runs], "deliveries": [each.to_dict() for each in deliveries]}
                return self._terminal.print_json(trigger.to_dict() | past)
            self._describe(trigger)
            if runs:
                self._terminal.print()
                self._table(("RUN", "TIME", "STATUS", "COST", "SESSION", "NOTE"), [*map(_run_row, runs)])
            if deliveries:
                self._terminal.print()
                self._table(("DELIVERED", "EVENT", "STATUS", "NOTE"), [*map(_delivery_row, deliveries)])
            return None

        return self._run(job)

    def add(self, agent: str, settings: JsonObject) -> int:
        async def job(triggers: Triggers, _: Channels) -> None:
            trigger = await triggers.create(agent, settings)
            if self._as_json:
                return self._terminal.print_json(trigger.to_dict())
            self._describe(trigger)
            if trigger.url:
                self._terminal.print(f"Secret: {trigger.settings['secret']}")
                self._terminal.note("Give its sender the address and the secret. The secret is shown only now.")
            return None

        return self._run(job, "create_trigger", agent)

    def remove(self, text: str) -> int:
        async def job(triggers: Triggers, _: Channels) -> None:
            await triggers.delete((trigger := await _find_trigger(triggers, text)).id)
            self._terminal.note(f"Removed {trigger.id}.")

        return self._run(job, "delete_trigger", text)

    def set_paused(self, text: str, *, is_paused: bool) -> int:
        async def job(triggers: Triggers, _: Channels) -> None:
            change = triggers.pause if is_paused else triggers.resume
            self._describe(await change((await _find_trigger(triggers, text)).id))

        return self._run(job, "pause_trigger" if is_paused else "resume_trigger", text)

    def run_now(self, text: str, body: str | None) -> int:
        try:
            given = None if body is None else load_json(body)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"--body is not valid JSON: {error}.") from None

        async def job(triggers: Triggers, _: Channels) -> None:
            run = await triggers.run_now((trigger := await _find_trigger(triggers, text)).id, given)
            if self._as_json:
                return self._terminal.print_json(run.to_dict())
            starts = "" if self._url else " The server starts it: now if it is running, and otherwise when it starts."
            self._terminal.note(f"Queued {run.id}.{starts}")
            return self._terminal.note(f"To see how it went: {self._terminal.command('triggers', 'show', trigger.id)}")

        return self._run(job, "run_trigger", text)

    def stop(self, text: str, run_id: str) -> int:
        async def job(triggers: Triggers, _: Channels) -> None:
            await triggers.stop((await _find_trigger(triggers, text)).id, run_id.strip())
            self._terminal.note(f"Stopped {run_id}.")

        return self._run(job, "stop_trigger_run", text)

    def list_channels(self) -> int:
        async def job(_: Triggers, channels: Channels) -> None:
            found = await channels.all()
            if self._as_json:
                self._terminal.print_items(found)
            elif found:
                self._table(("ID", "NAME", "WHOSE", "LAST NOTICE"), [*map(_channel_row, found)])
            else:
                self._terminal.note(
                    f"There are no channels. Add one: {self._terminal.command('channels', 'add')} ADDRESS"
                )

        return self._run(job)

    def add_channel(self, address: str, options: JsonObject) -> int:
        async def job(_: Triggers, channels: Channels) -> None:
            channel = await channels.add(address, **options)
            self._terminal.note(f"Added it. To try it: {self._terminal.command('channels', 'test', channel.id)}")

        return self._run(job, "create_channel")

    def remove_channel(self, text: str) -> int:
        async def job(_: Triggers, channels: Channels) -> None:
            await channels.remove((channel := _one_of(await channels.all(), text, "channel")).id)
            self._terminal.note(f"Removed {channel.id}.")

        return self._run(job, "delete_channel", text)

    def test_channels(self, text: str | None) -> int:
        async def job(_: Triggers, channels: Channels) -> int:
            if not (found := await channels.all()):
                raise NotFound("There are no channels. Set `notify` in config.yaml, or add one of your own.")
            status = exit_codes.DONE
            for channel in found if text is None else [_one_of(found, text, "channel")]:
                check = await channels.test(channel.id)
                self._terminal.print(one_line(f"{channel.name}: {check.detail}", 500), "plain" if check.ok else "error")
                status = status if check.ok else exit_codes.FAILED
            return status

        return self._run(job)

    def _run(
        self, job: Callable[[Triggers, Channels], Awaitable[int | None]], action: str = "", target: str = ""
    ) -> int:
        """Run a job here or on a server. An `action` is for the audit log, which a server keeps by itself."""

        async def remotely(app: object) -> int:
            client = cast("Client", app)
            return await job(client.triggers, client.channels) or exit_codes.DONE

        async def locally() -> int:
            from retinue.automations.service import Automations
            from retinue.service.auth.audit import COMMAND_LINE
            from retinue.service.auth.tokens import Caller
            from retinue.service.services import open_services

            async with open_services(self._terminal.config) as services:
                automations, owner = Automations(services), Caller.of(await services.owner())
                area = "channels" if "channel" in action else "triggers"
                async with services.audit.recording(COMMAND_LINE, area, action, target) if action else nullcontext():
                    return await job(automations.triggers(owner), automations.channels(owner)) or exit_codes.DONE

        return with_app(self._terminal, self._url, remotely) if self._url else asyncio.run(locally())

    def _describe(self, trigger: TriggerInfo) -> None:
        print_line = self._terminal.print
        print_line(one_line(f"{trigger.name} ({trigger.id})", 200), "bold")
        print_line(one_line(f"{trigger.when}, it runs {trigger.agent} as {trigger.user}.", 1000))
        if trigger.paused_because:
            print_line(f"Paused: {trigger.paused_because}", "warning")
        if trigger.url:
            print_line(f"Address: {trigger.url}")
        for time in trigger.next_times:
            print_line(f"  {time:%a %Y-%m-%d %H:%M:%S %z}, {_from_now(time)}")

    def _table(self, heads: Sequence[str], rows: list[Sequence[str]]) -> None:
        self._terminal.print_table([heads, *([one_line(cell, 200) for cell in row] for row in rows)])


async def _find_trigger(triggers: Triggers, text: str) -> TriggerInfo:
    found = await triggers.all()
    is_named = any(text.strip().lower() == each.name.lower() for each in found)
    of_agent = [] if is_named else [each for each in found if each.agent == text.strip()]
    if len(of_agent) > 1:
        raise ambiguous_id(text, [each.id for each in of_agent])
    return of_agent[0] if of_agent else _one_of(found, text, "trigger")


def _one_of(items: list[Item], text: str, noun: str) -> Item:
    named = [each for each in items if is_id_prefix(text, each.id) or text.strip().lower() == each.name.lower()]
    if len(named) > 1:
        raise ambiguous_id(text, [each.id for each in named])
    if not named:
        raise NotFound(f"There is no {noun} {text!r:.100}.{suggest(text[:100], [each.name for each in items])}")
    return named[0]


def _from_now(time: datetime) -> str:
    seconds = (time - now()).total_seconds()
    units = (("days", 86400), ("hours", 3600), ("minutes", 60))
    name, size = next((unit for unit in units if abs(seconds) >= 1.5 * unit[1]), ("seconds", 1))
    span = f"{round(abs(seconds) / size)} {name}"
    return "now" if abs(seconds) < 1.5 else f"in {span}" if seconds > 0 else f"{span} ago"


def _local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S %z}"


def _trigger_row(trigger: TriggerInfo) -> Sequence[str]:
    run = trigger.last_run
    coming = _from_now(trigger.next_times[0]) if trigger.next_times else trigger.status
    last = f"{run.status}, {_from_now(run.time)}" if run else "none"
    return trigger.id, trigger.agent, trigger.name, coming, last, trigger.when


def _run_row(run: TriggerRun) -> Sequence[str]:
    usage = run.usage
    cost = f"{usage.input_tokens + usage.output_tokens:,} tokens" if usage.cost is None else f"${usage.cost:.4f}"
    missed = f"It stands for {run.missed + 1} times." if run.missed else ""
    note = " ".join(filter(None, (run.reason, missed, "Run by hand." if run.cause == "manual" else "")))
    return run.id, _local(run.time), run.status, cost if run.session_id else "", run.session_id or "", note


def _delivery_row(delivery: DeliveryInfo) -> Sequence[str]:
    repeats = f"It came {delivery.repeats + 1} times." if delivery.repeats else ""
    note = " ".join(filter(None, (delivery.reason or delivery.run_id, repeats)))
    return _local(delivery.time), delivery.event, delivery.status, note


def _channel_row(channel: ChannelInfo) -> Sequence[str]:
    sent = f"sent {_from_now(channel.last_sent_at)}" if channel.last_sent_at else "none"
    return (
        channel.id,
        channel.name,
        channel.user or "config.yaml",
        f"failed: {channel.error}" if channel.error else sent,
    )
