import asyncio
import sys
import threading

import pytest

from retinue import Retinue
from retinue.testing import ModelError, call
from tests.cli.shop import exit_status, last_result, on_terminal, refunds, retinue, retinue_json, session_id

pytestmark = pytest.mark.process
QUESTION = "[a]lways:"


def answer(child, question, text):
    child.expect_exact(question)
    child.send(f"{text}\r")


def test_approvals(shop):
    model = shop(
        *(call("refund", cents=1), "First done"),
        *(call("refund", cents=2), "Second done"),
        *(call("refund", cents=3), "Third done"),
        *(call("refund", cents=4), call("refund", cents=5), "All done"),
    )
    with on_terminal("chat") as chat:
        answer(chat, "Number or name", "2")
        chat.expect_exact("Chat with shop")
        answer(chat, ">", "one")
        answer(chat, QUESTION, "no, too little")
        chat.expect_exact("First done")
        assert last_result(model).endswith("too little")
        answer(chat, ">", "two")
        answer(chat, QUESTION, "yep\rY")
        chat.expect_exact("Second done")
        answer(chat, ">", "three")
        answer(chat, QUESTION, "e")
        answer(chat, "Arguments:", "\x15{oops")
        chat.expect_exact("not valid JSON")
        answer(chat, "Arguments:", '\x15{"cents": 30}')
        chat.expect_exact("Third done")
        answer(chat, ">", "four")
        answer(chat, QUESTION, "a")
        chat.expect_exact("All done")
        answer(chat, ">", "exit")
        chat.expect_exact("chat --session ses_")
        assert exit_status(chat) == 0
    assert refunds() == [2, 30, 4, 5]


def test_reopening_shows_the_end_of_a_long_chat_and_history_shows_all(shop):
    shop(*(f"Answer {number}." for number in range(1, 23)))
    first = retinue("chat", "shop", stdin="".join(f"Question {number}\n" for number in range(1, 23)))
    with on_terminal("chat", "--session", session_id(first.stderr)) as chat:
        chat.expect_exact("These are the last 20 turns.")
        chat.expect_exact("> Question 3")
        assert "Answer" not in chat.before
        chat.expect_exact("Answer 22.")
        answer(chat, ">", "/history")
        chat.expect_exact("Answer 1.")
        answer(chat, "Answer 22.", "exit")
        assert exit_status(chat) == 0


def test_ctrl_c_keeps_the_chat_and_reopening_resumes(shop):
    shop(call("hang"), call("refund", cents=1), "Still here", call("refund", cents=2), "Refunded")
    with on_terminal("chat", "shop") as chat:
        answer(chat, ">", "hang please")
        session = session_id(chat.before)
        chat.expect_exact("* hang")
        chat.sendintr()
        chat.expect_exact("Stopped.")
        answer(chat, ">", "refund")
        chat.expect_exact(QUESTION)
        chat.sendintr()
        chat.expect_exact("Stopped.")
        answer(chat, ">", "there?")
        chat.expect_exact("Still here")
        answer(chat, ">", "refund again")
        chat.expect_exact(QUESTION)
        chat.sendeof()
        assert exit_status(chat) == 3
    with on_terminal("chat", "--session", session) as chat:
        for text in ("> hang please", "Still here", "> refund again"):
            chat.expect_exact(text)
        answer(chat, QUESTION, "y")
        chat.expect_exact("Refunded")
        chat.expect_exact(">")
        chat.sendeof()
        assert exit_status(chat) == 0
    assert refunds() == [2]


async def test_run_streams_and_drops_a_question_that_was_answered_elsewhere(shop):
    model = shop(call("refund", cents=1), "a\x1b[ 2Jb done")
    seen = threading.Event()

    async def fail_once_seen(_request, sink):  # a reader that comes after the failure is never sent the text
        del model.complete
        sink.text("Half an")
        await asyncio.to_thread(seen.wait, 60)
        raise ModelError("busy", retryable=True)

    model.complete = fail_once_seen
    with on_terminal("run", "shop", "a") as run:
        run.expect_exact("Half an")
        seen.set()
        run.expect_exact("\r\nThe reply above was cut off and doesn't count.")
        assert "\x1b" not in run.before
        run.expect_exact(QUESTION)
        async with Retinue() as app:
            [waiting] = await app.pending()
            await (await app.session(waiting.session_id, resume=False)).approve(waiting.call_id)
        run.expect_exact("no longer waits")
        run.expect_exact("done\r\n")
        assert "\x1b" not in run.before
        assert exit_status(run) == 0
    assert refunds() == [1]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit the file size of a running process")
def test_a_task_that_a_full_disk_held_up_is_shown_when_it_goes_on(shop):
    import resource

    shop(call("refund", cents=1), "Refunded at last", "Second done")
    with on_terminal("chat", "shop") as chat:
        answer(chat, ">", "one")
        chat.expect_exact(QUESTION)
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(chat.pid, resource.RLIMIT_FSIZE, (4096, unlimited[1]))
        chat.send("y\r")
        chat.expect_exact("Can't use the database")
        resource.prlimit(chat.pid, resource.RLIMIT_FSIZE, unlimited)
        answer(chat, ">", "two")
        answer(chat, QUESTION, "y")
        for text in ("refund: refunded", "Refunded at last", "Second done"):
            chat.expect_exact(text)
    assert refunds() == [1]


def test_a_piped_line_is_a_message_and_never_an_approval(shop):
    model = shop("One", call("refund", cents=1))
    done = retinue("chat", stdin="first\r\n\r\nsecond\ny\nyes\n", status=3)
    assert done.stdout == "One\n"
    assert [m.content for m in model.requests[-1].messages if m.role == "user"] == ["first", "second"]
    assert refunds() == []


def test_a_chat_without_a_message_leaves_no_session(shop):
    shop()
    retinue("chat")
    assert retinue_json("sessions") == {"items": [], "next": None}
