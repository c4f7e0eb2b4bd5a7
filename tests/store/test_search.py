"""Searches find text in any language, however it was typed."""

import os
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import MetaData, NullPool, create_engine, delete, insert, select

from retinue.core.words import fold
from retinue.store.migrations import upgrade
from retinue.store.schema import VERSION_TABLE

KNOWLEDGE, ALERTS = "/api/dispatch/knowledge", "/api/dispatch/alerts"
FOUND_BY = {
    normalize("NFD", "Übersicht"): ["übersicht", "UBERSICHT"],
    "Hauptstraße": ["HAUPTSTRASSE", "straße"],
    "İstanbul ve Diyarbakır": ["istanbul", "DİYARBAKIR"],
    "Tiếng Việt ở Đà Nẵng": ["tieng viet da nang"],
    "Łódź og Tromsø": ["lodz tromso"],
    "ΟΔΟΣ Αθηνάς": ["οδός αθηνας"],
    "Ёлка и йод": ["елка", normalize("NFD", "ЙОД")],
    "مُحَمَّد أحمد ١٢٣": ["محمد احمد 123"],
    "שָׁלוֹם": ["שלום"],
    "ＪＳＯＮ ｶﾞｲﾄﾞ": ["json", "ガイド", "JSONガイド"],
    normalize("NFD", "がっこう 주문을"): ["がっこう", "주문"],
    "北京明天的天气怎么样": ["天气", "北京，天气", "「北京」\u3000天气"],
    "พยากรณ์อากาศวันนี้": ["อากาศ"],
    "मौसम की जानकारी": ["जानकारी"],
    "It’s a ﬁne co\u00adoperation": ["it's fine cooperation"],
    "50％ off": ["50%", "％"],
}
NOT_FOUND = ["かっこ", "иод", "जनकर", "上海", "＿", "무"]


async def note(site, title, *tags):
    await site.owner.ok("POST", KNOWLEDGE, {"kind": "fact", "title": title, "body_markdown": "-", "tags": tags})


async def found(site, path, **query):
    return [item.get("title") or item["annotations"]["summary"] for item in await site.owner.items(path, **query)]


@pytest.mark.slow
async def test_messages_titles_shared_chats_notes_and_alerts(site):
    site.play(*["Noted"] * len(FOUND_BY))
    bob, sessions = await site.user("bob"), {}
    for text in FOUND_BY:
        said, titled = await site.owner.session(title="Chat"), await site.owner.session(title=text)
        await site.owner.run(said, text)
        for session in (said, titled):
            await site.owner.ok("PUT", f"{session}/shares", {"users": ["bob"]})
        sessions[text] = {said, titled}
        await note(site, text)
        await site.owner.ok("POST", ALERTS, {"summary": text})

    async def chats(person, **query):
        return {f"/api/sessions/{info['id']}" for info in await person.items("/api/sessions", **query)}

    for query, texts in [(q, [text]) for text in FOUND_BY for q in FOUND_BY[text]] + [(q, []) for q in NOT_FOUND]:
        wanted = {session for text in texts for session in sessions[text]}
        assert await chats(site.owner, q=query) == await chats(bob, q=query, shared=True) == wanted, query
        assert await found(site, ALERTS, search=query) == texts, query
        assert (await found(site, KNOWLEDGE, search=query))[:1] == texts, query


async def test_a_question_without_spaces_finds_the_notes_that_share_most_of_it(site):
    for title in ("磁盘满了就清理日志", "日志保留一周", "数据库备份", "ディスクの掃除", "วิธีสำรองข้อมูล"):
        await note(site, title)

    assert await found(site, KNOWLEDGE, search="为什么日志把磁盘写满了？") == ["磁盘满了就清理日志", "日志保留一周"]
    assert await found(site, KNOWLEDGE, search="ディスクが一杯です") == ["ディスクの掃除"]
    assert await found(site, KNOWLEDGE, search="ต้องสำรองอย่างไร") == ["วิธีสำรองข้อมูล"]


@pytest.mark.process
async def test_what_the_last_release_stored_is_found_too(stopped_site, backend, request, monkeypatch):
    def engine(url):
        return create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=NullPool)

    texts = [f"Café ＪＳＯＮ İzmir {number}" for number in range(2)]
    with monkeypatch.context() as as_before:
        as_before.setattr("retinue.store.rows.fold", str.casefold)
        site = await stopped_site.start()
        site.play("Noted", "Noted")
        for text in texts:
            await site.owner.run(await site.owner.session(), text)
        await note(site, texts[0], "Réseau")
        await site.owner.ok("POST", ALERTS, {"summary": texts[0]})
        assert await found(site, "/api/sessions", q="cafe") == []
        await site.stop()

    url = "sqlite:///old.db" if backend == "sqlite" else request.getfixturevalue("new_database")(is_empty=True)
    source = engine(os.environ.get("RETINUE_DATABASE_URL", "sqlite:///data/retinue.db"))
    with source.connect() as new, engine(url).begin() as connection:
        upgrade(connection, "0005")
        (old := MetaData()).reflect(connection)
        for name, table in old.tables.items():
            if name != VERSION_TABLE and (rows := new.execute(select(table)).mappings().all()):
                connection.execute(delete(table))
                connection.execute(insert(table), rows)
        earlier = [{"root_id": "a", "seq": seq, "text": "é"} for seq in range(1200)]  # more than one batch
        connection.execute(insert(old.tables["texts"]), earlier)
    os.environ["RETINUE_DATABASE_URL"] = url

    await site.start()
    assert await found(site, "/api/sessions", q="cafe json izmir") == texts[::-1]
    assert await found(site, KNOWLEDGE, search="cafe reseau") == await found(site, ALERTS, search="json") == texts[:1]


@pytest.mark.slow
@given(st.text())
def test_every_form_of_a_text_folds_alike_and_only_once(text):
    forms = [normalize(form, text) for form in ("NFC", "NFD")]
    assert {fold(each) for each in (*forms, text.casefold(), fold(text))} == {fold(text)}
