import base64
import io
import wave
from pathlib import Path

import docx
import pytest

from tests.documents import samples
from tests.net.raw_server import Answer, RawServer, closed_url, json_answer

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def pdf(text):
    return samples.pdf(samples.at(50, 700, text))


def word():
    document, out = docx.Document(), io.BytesIO()
    document.add_paragraph("Grüße")
    row = document.add_table(1, 2).rows[0]
    row.cells[0].text, row.cells[1].text = "left", "right"
    document.save(out)
    return out.getvalue()


async def upload(person, data, name="notes.txt"):
    return await person.ok("POST", "/api/files", files={"file": (name, data, "text/html")})


def message(*files):
    return [{"type": "text", "text": "Look"}, *({"type": "file", "id": file["id"]} for file in files)]


def on_disk(site):
    return sorted(path.name for path in site.services.settings.uploads_dir.iterdir())


@pytest.mark.process
async def test_each_kind_of_upload_reaches_the_model_whatever_its_name_says(site):
    site.play("Seen")
    contents = [b"\xef\xbb\xbfone\r\ntwo", pdf("From a PDF"), word(), PNG]
    files = [await upload(site.owner, data, "same.txt") for data in contents]
    assert (await site.owner.run(await site.owner.session(), message(*files)))["status"] == "done"
    *texts, image = site.provider.bodies[0]["messages"][-1]["content"]
    expected = [
        f'<file name="same.txt">\n{text}\n</file>'
        for text in ("one\ntwo", "# Page 1\n\nFrom a PDF", "Grüße\n\n| left | right |\n| --- | --- |")
    ]
    assert texts == [{"type": "text", "text": text} for text in ("Look", *expected)]
    assert image["image_url"]["url"] == "data:image/png;base64," + base64.b64encode(PNG).decode()


@pytest.mark.process
@pytest.mark.parametrize(("data", "cause"), [(b"", "it is empty"), (b"%PDF-1.7 torn", "a PDF that is damaged")])
async def test_what_can_not_be_read_is_refused_with_the_cause_and_not_kept(site, data, cause):
    assert cause in await site.owner.refused(422, "POST", "/api/files", files={"file": ("a.bin", data)})
    assert (on_disk(site), await site.owner.items("/api/files")) == ([], [])


@pytest.mark.parametrize("name", ["../../page.html", "/etc/page.html", "C:\\Users\\page.html"])
@pytest.mark.process
async def test_a_name_is_never_a_path_and_an_upload_never_a_page(site, name):
    page = b"<script>alert(1)</script>"
    file = await upload(site.owner, page, name)
    assert (file["name"], on_disk(site), list(Path().rglob("*.html"))) == (
        "page.html",
        [file["id"], f"{file['id']}.text"],
        [],
    )
    download = await site.owner.get(f"/api/files/{file['id']}/content")
    assert (download.content, download.headers["content-type"]) == (page, "application/octet-stream")
    assert download.headers["content-disposition"].startswith("attachment;")
    assert download.headers["x-content-type-options"] == "nosniff"


@pytest.mark.parametrize("content", [b"private", b"private" * 5000])
async def test_a_file_is_its_users_until_its_session_is_shared(site, content):
    site.play("Seen")
    ada, file = await site.user("ada"), await upload(site.owner, content)
    await ada.refused(404, "POST", f"{await ada.session()}/messages", {"content": message(file)})
    await site.owner.run(session := await site.owner.session(), message(file))
    await ada.refused(404, "GET", f"/api/files/{file['id']}/content")
    await site.owner.ok("PUT", f"{session}/shares", {"users": ["ada"]})
    assert (await ada.get(f"/api/files/{file['id']}/content")).content == content


@pytest.mark.slow
async def test_a_sent_file_lasts_as_long_as_a_session_holds_it_and_an_unsent_one_expires(stopped_site):
    site = await stopped_site.start(file_retention_hours=0)
    site.play("Seen")
    sent, unsent = await upload(site.owner, b"sent"), await upload(site.owner, b"unsent")
    await site.owner.run(session := await site.owner.session(), message(sent))
    branch = (await site.owner.ok("POST", f"{session}/branch"))["id"]
    await site.owner.refused(409, "DELETE", f"/api/files/{sent['id']}")
    await site.owner.ok("DELETE", session)
    await site.services.files.sweep()
    assert on_disk(site) == [sent["id"]]
    await site.owner.refused(404, "GET", f"/api/files/{unsent['id']}")
    await site.owner.ok("DELETE", f"/api/sessions/{branch}")
    assert on_disk(site) == []


async def test_an_unsent_file_stays_for_its_hours_unless_deleted(site):
    file = await upload(site.owner, b"unsent")
    await site.services.files.sweep()
    assert await site.owner.items("/api/files") == [file]
    await site.owner.ok("DELETE", f"/api/files/{file['id']}")
    assert on_disk(site) == []


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/audio/transcriptions"])
async def test_transcription_goes_to_the_service_however_its_address_is_written(stopped_site, path):
    async with RawServer(json_answer({"text": " Hello "})) as service:
        site = await stopped_site.start(transcription={"base_url": service.url + path, "api_key": "asr-secret"})
        form = {"files": {"file": ('a"\r\n.WAV', b"RIFF")}, "data": {"language": "de"}}
        assert await site.owner.ok("POST", "/api/audio/transcriptions", **form) == {"text": "Hello"}
    [request] = service.requests
    assert (request.target, request.headers["authorization"]) == ("/v1/audio/transcriptions", "Bearer asr-secret")
    assert all(piece in request.body for piece in (b"whisper-1", b'filename="audio.wav"', b"RIFF", b"\r\nde\r\n"))


async def test_speech_has_the_configured_voice_and_is_never_a_page(stopped_site):
    answers = [Answer(b"ID3", headers={"Content-Type": kind}) for kind in ("audio/mpeg", "text/html")]
    async with RawServer(*answers) as service:
        site = await stopped_site.start(audio={"tts": {"base_url": service.url, "voice": "nova", "speed": 1.5}})
        sounds = [await site.owner.post("/api/audio/speech", json={"text": "Hi"}) for _ in answers]
    assert [sound.headers["content-type"] for sound in sounds] == ["audio/mpeg", "application/octet-stream"]
    assert sounds[0].content == b"ID3"
    assert service.requests[0].json == {"model": "tts-1", "voice": "nova", "speed": 1.5, "input": "Hi"}


def wav(frames):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(frames)
    return file.getvalue()


@pytest.mark.parametrize("encode", [bytes, wav])
async def test_a_long_text_is_spoken_in_pieces_that_end_with_sentences(stopped_site, encode):
    text = "This is one sentence of many. " * 300
    async with RawServer(*(Answer(encode(piece)) for piece in (b"aa", b"bb", b"cc"))) as service:
        site = await stopped_site.start(audio={"tts": {"base_url": service.url}})
        assert (await site.owner.post("/api/audio/speech", json={"text": text})).content == encode(b"aabbcc")
    pieces = [request.json["input"] for request in service.requests]
    assert "".join(pieces).strip() == text.strip()
    assert all(len(piece) <= 4096 and piece.strip().endswith("many.") for piece in pieces)


async def test_an_audio_failure_names_its_cause_without_the_key(stopped_site):
    site, speech = await stopped_site.start(), ("POST", "/api/audio/speech", {"text": "Hi"})
    assert "audio.tts.base_url" in await site.owner.refused(409, *speech)
    async with RawServer(json_answer({"error": "tts-secret is wrong"}, 401)) as service:
        await site.start(audio={"tts": {"base_url": service.url, "api_key": "tts-secret"}})
        assert "*** is wrong" in await site.owner.refused(502, *speech)
    await site.start(audio={"tts": {"base_url": await closed_url()}})
    assert "127.0.0.1" in await site.owner.refused(502, *speech)
