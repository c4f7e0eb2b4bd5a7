"""Replies with values that no host should send, and that must cost no answer."""

import pytest

from retinue.runtime.sessions.partial_output import PartialOutput
from retinue.runtime.state.drafts import Draft
from tests.models import hosts
from tests.models.hosts import PROTOCOLS, reply_to, stream


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("rest", [b"data: {cut\n\n", {"type": "error", "error": "late"}], ids=["broken", "error"])
async def test_what_follows_the_last_event_is_ignored_also_in_the_same_chunk(protocol, rest):
    events = hosts.text_events(protocol, "ok")
    body = stream(*(events[:-1] if protocol == "responses" else events), rest)
    assert (await reply_to(body, type=protocol)).text == "ok"


@pytest.mark.parametrize("usage", [[1], "none", {"is_byok": True, "cost_details": 1}])
async def test_usage_of_another_shape_counts_as_none(usage):
    reply = await reply_to(stream(*hosts.response(hosts.text_item(0, "ok"), usage=usage)), type="responses")
    assert (reply.text, reply.usage.cost) == ("ok", None)


async def test_half_a_surrogate_pair_in_a_signature_is_mended():
    reply = await reply_to(stream(*hosts.message(hosts.thinking_block(0, "s\ud83d", "hm"))), type="anthropic")
    assert reply.provider_data["blocks"][0]["signature"] == "s\ufffd"


def test_partial_output_never_holds_infinity():
    partial, draft = PartialOutput(1), Draft(1, int)
    for piece in ('{"a": 1, ', '"b": 1e999, '):
        draft.add(piece)
        partial.update(draft)
    assert partial.value == {"a": 1}
