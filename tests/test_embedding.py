"""What an app needs of the SDK when it runs agents in its own process."""

import runpy
from datetime import date
from pathlib import Path

import jsonschema
import pytest
from pydantic import BaseModel, TypeAdapter, ValidationError

from retinue import Agent, Event, Result, Retinue, Usage
from retinue.core.types.sdk import Page, SessionInfo
from retinue.testing import ScriptedModel, call
from tests.support import Latch, scripted, until

EXAMPLE = Path(__file__).parent.parent / "examples/embedded"


def test_the_examples_own_test_passes(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    [test] = [value for name, value in runpy.run_path(EXAMPLE / "test_desk.py").items() if name.startswith("test_")]
    test(tmp_path, monkeypatch)


class Delivery(BaseModel):
    due: date


class Report(BaseModel):
    result: Result
    usage: Usage
    events: list[Event]
    sessions: Page[SessionInfo]


@pytest.mark.slow
async def test_what_the_sdk_returns_can_be_a_field_of_a_pydantic_model(app):
    def look() -> str:
        return "Shipped"

    session = await app.create_session(
        scripted(call("look"), '{"due": "2030-01-02"}', tools=[look], output_type=Delivery)
    )
    result = await session.run("When?")
    report = Report(result=result, usage=result.usage, events=await session.events(), sessions=await app.sessions())

    sent = report.model_dump(mode="json")
    assert sent["result"] == result.to_dict()
    assert sent["result"]["output"] == {"due": "2030-01-02"}
    jsonschema.validate(sent, Report.model_json_schema(mode="serialization"))
    read = Report.model_validate_json(report.model_dump_json())
    assert (read.events, read.sessions) == (report.events, report.sessions)
    with pytest.raises(ValidationError, match="input_tokens"):
        TypeAdapter(Usage).validate_python({"input_tokens": "many"})


async def test_resume_carries_on_the_unfinished_sessions_of_one_agent():
    async with Retinue({}) as app:
        await (await app.create_session(Agent("desk", model=ScriptedModel("Done before")))).run("Hi")
        ours, theirs = [
            await app.create_session(Agent(name, model=ScriptedModel(Latch().step("Never")))) for name in ("desk", "b")
        ]
        await ours.start("Hi")
        await theirs.start("Hi")

    async with Retinue({}) as app:
        assert [each.id for each in await app.resume(Agent("desk", model=ScriptedModel("Done after")))] == [ours.id]
        assert (await until(await app.session(ours.id, resume=False), "task.finished")).output == "Done after"
        assert (await (await app.session(theirs.id, resume=False)).info()).status == "interrupted"
