"""Feedback on answers, and the filters of the list of sessions, in a program and through a server."""

from datetime import timedelta

import pytest

from retinue.core.errors import NotFound, UsageError
from retinue.core.ids import now
from retinue.core.types.sdk import Feedback
from retinue.testing import ModelError, call


async def test_feedback_is_set_replaced_and_taken_back(sdk, site):
    site.play("Hi")
    session = await sdk.create_session()
    await (task := await session.start("Go")).result()

    async def shown():
        return (await session.turns()).items[0].feedback

    await task.rate("good")
    await task.rate("bad", "Curt \0 \ud800")
    assert await shown() == Feedback("bad", "Curt \0 \ufffd")
    for wrong in (("meh",), ("good", "x" * 4001)):
        with pytest.raises(UsageError):
            await task.rate(*wrong)
    with pytest.raises(NotFound):
        await session.task("task_none").rate("good")
    assert (await shown()).rating == "bad"
    await task.rate(None)
    assert await shown() is None


async def test_sessions_are_filtered_by_agent_date_status_and_feedback(sdk, site):
    site.play("Hi", ModelError("No", code="rejected"), call("refund", cents=1))
    done, failed = await sdk.create_session("shop"), await sdk.create_session()
    await done.task((await done.run("Go")).task_id).rate("bad")
    await failed.run("Go")
    middle = now()
    waiting, new = await sdk.create_session("shop"), await sdk.create_session()
    await waiting.run("Go")

    async def found(**only):
        return {info.id for info in (await sdk.sessions(**only)).items}

    assert await found(agent="shop") == {done.id, waiting.id}
    assert await found(since=middle) == {waiting.id, new.id}
    assert await found(until=middle) == {done.id, failed.id}
    assert await found(since=(middle + timedelta(hours=1)).astimezone().replace(tzinfo=None)) == set()
    for status, session in {"done": done, "failed": failed, "waiting": waiting, "new": new}.items():
        assert await found(status=status) == {session.id}
    assert (await found(feedback="bad", agent="shop"), await found(feedback="good")) == ({done.id}, set())
    with pytest.raises(UsageError):
        await found(status="sleepy")
