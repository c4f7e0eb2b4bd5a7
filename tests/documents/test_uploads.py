"""From a file on disk to what the model and the user get."""

import io
from base64 import b64decode
from pathlib import Path

import pytest
from PIL import Image
from pypdf import PdfWriter

from retinue import Agent, Retinue
from retinue.core.content import text_of
from retinue.core.errors import UsageError
from retinue.documents.document import Unreadable
from retinue.testing import ModelError, ScriptedModel, call
from tests.documents import samples
from tests.models.hosts import Host, app_on, rejection, says
from tests.support import results, scripted

TABLE = "Name;Preis\r\nMüller;5 €\r\nJörg Weiß;7 £\r\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((TABLE, each) for each in ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be")),
        ("Price: £5", "cp1252"),
        ("Qté;Désignation\r\n3;Crème brûlée", "cp1252"),
        ("1,plain\r\n" * 50_000 + "2,Müller", "cp1252"),
        ("name;x\r\ncafé;1", "cp1252"),
        ("Núñez", "cp1252"),
        ("\x1b[31mé\x1b[0m", "utf-8"),
        ('<meta charset="windows-1252"> é', "utf-8"),
        ("A PDF starts with %PDF-1.7.", "utf-8"),
    ],
    ids=range(14),
)
async def test_text_reads_the_same_however_it_was_saved(app, text, encoding):
    file = await app.upload(text.encode(encoding), "list.csv")
    assert (await app.file_text(file.id)).text == text.replace("\r\n", "\n")


@pytest.mark.parametrize(
    ("text", "encoding", "warnings"), [("Имя;Цена\r\nИванов;5", "cp1251", 1), (TABLE, "cp1252", 0)]
)
async def test_text_in_another_code_page_is_warned_of(app, text, encoding, warnings):
    file = await app.upload(text.encode(encoding), "list.csv")
    result = await (await app.create_session(scripted("Seen"))).run([file.part()])
    assert ["Save it as UTF-8" in each for each in result.warnings] == [True] * warnings


@pytest.mark.parametrize(("name", "warnings"), [("Handbook.PDF", 1), ("handbook.docx", 1), ("handbook.txt", 0)])
async def test_text_that_is_named_like_a_document_is_warned_of(app, name, warnings):
    file = await app.upload(b"403 Forbidden", name)
    result = await (await app.create_session(scripted("Seen"))).run([file.part()])
    assert ["may be a failed download" in each for each in result.warnings] == [True] * warnings


async def test_a_macintosh_csv_has_its_lines(app):
    assert (await app.file_text((await app.upload(b"a,b\r1,2\r", "list.csv")).id)).text == "a,b\n1,2\n"


def locked_pdf():
    writer = PdfWriter(clone_from=io.BytesIO(samples.pdf("")))
    writer.encrypt("password")
    writer.write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (locked_pdf, "a PDF that is protected by a password"),
        (lambda: samples.pdf(*[""] * 2001), "2,001 pages, and the limit is 2,000"),
        (lambda: samples.archive({"a.txt": "a"}), "a ZIP archive. Unpack it"),
        (lambda: samples.archive({"Index/Document.iwa": "a"}), "Pages, Numbers or Keynote"),
        (lambda: samples.word()[:5000], "damaged or cut short"),
        (
            lambda: samples.changed(samples.word(), "word/document.xml", lambda xml: xml[:900]),
            "a Word document that is damaged",
        ),
        (samples.word, "holds no text"),
        (
            lambda: samples.changed(samples.workbook(str), "xl/worksheets/sheet1.xml", lambda _: "<c>" * 500_001),
            "limit of 500,000 cells",
        ),
        (lambda: samples.changed(samples.word(), "word/document.xml", lambda _: " " * 101 * 2**20), "limit of 100 MiB"),
        (lambda: b"ID3\3\0\0\0\0\0\0\xff\xfb\x90\0", "a sound file"),
        (lambda: b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "an image that is damaged"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_is_refused_as_what_it_is(read, make, cause):
    with pytest.raises(Unreadable, match=cause):
        read(make())


def test_a_scanners_tiff_gives_each_page(read):
    pages = [Image.new("1", (50, 50))] * 2
    assert len(read(samples.picture("TIFF", save_all=True, append_images=pages)).images) == 3


@pytest.mark.process
async def test_a_phone_photo_arrives_upright_as_a_jpeg(app):
    agent = scripted("Red")
    await (await app.create_session(agent)).run(["What?", (await app.upload(samples.HEIC, "IMG_1.HEIC")).part()])
    with Image.open(io.BytesIO(b64decode(agent.model.requests[0].messages[0].content[1]["url"].split(",")[1]))) as sent:
        assert (sent.format, sent.size) == ("JPEG", (64, 128))


@pytest.mark.process
async def test_both_are_told_what_is_missing_and_a_scan_follows_its_text(app):
    def fill(book):
        book.active["A1"], book.create_sheet("Old").sheet_state = 1, "hidden"

    files = [await app.upload(samples.workbook(fill), "a.xlsx"), await app.upload(samples.pdf(samples.SCAN), "b.pdf")]
    agent = scripted("Seen")
    result = await (await app.create_session(agent)).run([file.part() for file in files])
    sent = agent.model.requests[0].messages[0].content
    assert [part["type"] for part in sent] == ["text", "text", "image"]
    assert "[Note: The hidden sheet Old is left out.]" in sent[0]["text"]
    assert result.warnings == ["a.xlsx: The hidden sheet Old is left out."]
    with pytest.raises(UsageError, match=r"c\.zip can't be attached: it is a ZIP"):
        await app.upload(samples.archive({"a": "a"}), "c.zip")


@pytest.mark.process
@pytest.mark.parametrize("settings", [{"images": False}, {}], ids=["known", "found out"])
async def test_a_scan_is_named_as_unread_to_a_model_that_does_not_see_and_to_the_user(settings):
    def respond(request):
        return rejection("This model does not support image input") if b"image_url" in request.body else says()

    async with Host(respond) as host, app_on(host, models={"*": settings}) as app:
        file = await app.upload(samples.pdf(samples.at(50, 700, "Terms follow."), samples.SCAN), "bundle.pdf")
        result = await (await app.create_session(Agent(model="lab/m"))).run([file.part()])
    unread = "unread: page 2 of bundle.pdf"
    assert (result.status, unread in result.warnings[0], unread in str(host.bodies[-1])) == ("done", True, True)


MANUAL = "".join(
    f"# Page {n}\n{'Nothing of note. ' * 60}\n" + "The code is KÖLN-7.\n" * (n == 700) for n in range(1, 1001)
)


async def test_a_large_file_is_searched_in_any_language(app):
    text = "这里没有什么内容。" * 20_000 + "供应商不承担违约责任。" + "这里没有什么内容。" * 100 + "\nCafe\u0301 ouvert"
    file = await app.upload(text.encode(), "a.txt")
    searches = [call("search_result", call_id=file.id, query=query) for query in ("谁承担责任", "CAFE")]
    agent = scripted(*searches, "Found")
    session = await app.create_session(agent)
    await session.run(["Who?", file.part()])
    chinese, french = (result.content for result in await results(session))
    assert ("供应商不承担违约责任。" in chinese, "ouvert" in french) == (True, True)


async def test_a_large_file_is_searched_and_read_in_pages_also_after_a_restart():
    async with Retinue({}) as app:
        large, small = await app.upload(MANUAL.encode(), "manual.txt"), await app.upload(b"Short", "note.txt")
        agent = scripted(call("search_result", call_id=large.id, query="köln code"), "Found")
        session = await app.create_session(agent)
        await session.run(["Which code?", large.part(), small.part()])
    sent = text_of(agent.model.requests[0].messages[0].content)
    assert (len(sent) < 101_000, large.id in sent, "Short\n</file>" in sent) == (True, True, True)
    for path in Path("uploads").glob("file_*"):
        path.unlink()
    async with Retinue({}) as app:
        offset = MANUAL.index("The code") + len('<file name="manual.txt">\n')
        session = await app.session(
            session.id, agent=scripted(call("read_result", call_id=large.id, offset=offset), "Ok")
        )
        await session.run("Read on")
        found, page = await results(session)
        other = await app.create_session(scripted(call("read_result", call_id=large.id, offset=0), "No"))
        await other.run("Read")
        assert (await results(other))[0].is_error
    assert found.content == f"[offset {offset}, Page 700] The code is KÖLN-7."
    assert page.content.startswith("The code is KÖLN-7.\n# Page 701")


async def test_a_model_with_a_small_window_that_is_not_known_gets_a_smaller_page(app):
    def respond(request):
        return (
            "Read" if len(text_of(request.messages[0].content)) < 8000 else ModelError("Long", code="context_overflow")
        )

    file = await app.upload(MANUAL[:60_000].encode(), "manual.txt")
    model = ScriptedModel(respond=respond)
    assert (await (await app.create_session(Agent(model=model))).run([file.part()])).output == "Read"
    assert [tool.name for tool in model.requests[-1].tools] == ["read_result", "search_result"]


@pytest.mark.process
async def test_a_scan_goes_along_once_through_a_retry_an_edit_and_a_branch(app):
    file = await app.upload(samples.pdf(samples.SCAN), "scan.pdf")
    agent = scripted("One", "Two", "Three", "Four")
    session = await app.create_session(agent)
    await session.run(["What?", file.part()])
    await (await session.retry()).result()
    await (await session.edit(["Who?", file.part()])).result()
    branch = await session.branch()
    await session.delete()
    await branch.run("More")
    kinds = [[part["type"] for part in request.messages[0].content] for request in agent.model.requests]
    assert (kinds, (await app.file_text(file.id)).image_count) == ([["text", "text", "image"]] * 4, 1)
