"""Half of a surrogate pair becomes U+FFFD wherever it enters, and the rest of the text stays."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinue import Agent, Retinue, tool
from retinue.core.errors import NotFound
from retinue.core.text import load_json, mend
from retinue.testing import ScriptedModel, call, serve
from tests.support import of_type, results

HALF, MENDED = "a\ud83db", "a\ufffdb"


@pytest.mark.slow
@settings(derandomize=True, max_examples=200)
@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "😀", "\\", "\\ud83d", "u", "é"])).map("".join), st.booleans())
def test_parsing_json_mends_as_mending_its_value_does(text, escapes):
    written = json.dumps({text: [text]}, ensure_ascii=escapes)
    expected = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    assert load_json(written) == load_json(written.encode("utf-8", "surrogatepass")) == {expected: [expected]}
    assert mend({text: [text]}) == {expected: [expected]}


async def test_what_python_code_gives_is_mended(app):
    @tool(description=HALF)
    def echo(text: str) -> str:
        return text + HALF

    def fail() -> str:
        raise ValueError(HALF)

    model = ScriptedModel(call("echo", text=HALF), call("fail"), HALF)
    session = await app.create_session(Agent(model=model, instructions=HALF, tools=[echo, fail]))
    assert (await session.run(HALF)).output == MENDED
    assert [each.content for each in await results(session)] == [MENDED * 2, f"ValueError: {MENDED}"]
    assert ascii(model.requests).count("\\ud83d") == 0
    await session.rename(HALF)
    assert (await session.info()).title == MENDED


async def test_files_and_variables_are_mended(monkeypatch):
    Path("agents").mkdir()
    Path("agents/a.agent.md").write_text('---\ndescription: "a\\ud83db \\ud83d\\ude00"\n---\n${ODD}')
    Path("agents/b.agent.json").write_text(json.dumps({"description": HALF}))
    monkeypatch.setenv("ODD", os.fsdecode(b"a\xffb"))
    async with Retinue({}) as app:
        a, b = await app.agent("a"), await app.agent("b")
        assert (a.description, a.instructions, b.description) == (f"{MENDED} 😀", MENDED, MENDED)
        with pytest.raises(NotFound) as refused:
            await app.agent(os.fsdecode(b"\xff"))
        str(refused.value).encode()


async def test_a_session_that_was_stored_with_halves_opens_streams_and_goes_on():
    """Version 0.1.0 stored them as JSON escapes."""

    def echo(text: str) -> str:
        return text

    async with serve(ScriptedModel(call("echo", text="MARK"), "MARK", "Done")) as server:
        config = {"providers": {"lab": {"api_base": server.url}}}
        agent = Agent(model="lab/m", instructions="MARK" + " Be kind." * 100, tools=[echo])
        async with Retinue(config) as app:
            session = await app.create_session(agent)
            await session.run("MARK")
            database = app.settings.database_path
        with closing(sqlite3.connect(database)) as connection, connection:
            for table, column in [("events", "payload"), ("shared_values", "json"), ("sessions", "setup")]:
                replace = f"UPDATE {table} SET {column} = replace({column}, 'MARK', ?) WHERE {column} LIKE '%MARK%'"
                assert connection.execute(replace, ["a\\ud83db"]).rowcount

        async with Retinue(config) as app:
            again = await app.session(session.id, agent=agent)
            streamed = [event async for event in again.task((await again.tasks())[0].id)]
            assert of_type(streamed, "task.started")[0].definition.instructions.startswith(MENDED)
            assert (await again.run("Go on")).output == "Done"
    user, asked, answered, said = server.bodies[-1]["messages"][1:5]
    assert user["content"] == answered["content"] == said["content"] == MENDED
    assert json.loads(asked["tool_calls"][0]["function"]["arguments"]) == {"text": MENDED}
