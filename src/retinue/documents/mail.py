"""Saved mail with its attachments: .eml files, and Outlook's .msg files."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from email import message_from_bytes, policy
from email.headerregistry import BaseHeader, HeaderRegistry
from email.message import EmailMessage
from typing import Any, cast

from retinue.documents.builder import Builder, one_line
from retinue.documents.document import Unreadable, decode
from retinue.documents.html import read_saved_page

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")


class _Headers(HeaderRegistry):
    """Parses a header, without its parameters where the library fails on them, as it does on a bare `name*`."""

    def __call__(self, name: str, value: str) -> BaseHeader:
        for kept in (value, value.rpartition(";")[0], value.partition(";")[0]):
            with suppress(IndexError, ValueError):
                if kept:
                    return super().__call__(name, kept)
        return super().__call__(name, "")


_POLICY = policy.default.clone(header_factory=_Headers())


def read_mail(data: bytes, out: Builder) -> str:
    if data.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")) or b"\0" in data[:2]:  # saved again by an editor
        data = decode(data)[0].encode()
    message = message_from_bytes(data.lstrip(), policy=_POLICY)
    out.add("\n".join(f"{name}: {one_line(value)}" for name in _HEADERS for value in _values(message, name)))
    for part in _shown_parts(message):
        name, kind = part.get_filename() or "", part.get_content_type()
        if kind == "message/rfc822":
            inner = cast("list[EmailMessage]", part.get_payload())[0]
            out.include(inner.as_bytes(), f"{(name or inner['Subject'] or 'message').removesuffix('.eml')}.eml")
        elif kind.startswith("message/"):  # a delivery report
            out.add(part.as_string().partition("\n\n")[2])
        elif kind.startswith("image/") and not part.is_attachment():
            out.add(out.picture(_content(part), name))
        elif name or part.is_attachment() or not kind.startswith("text/"):
            out.include(_content(part), name or kind)
        elif kind == "text/html":
            read_saved_page(_text(part), out)
        elif kind != "text/css":
            out.add(_text(part).replace("\r\n", "\n").strip())
    return "message/rfc822"


def read_outlook_mail(data: bytes, out: Builder) -> str:
    from oxmsg import Message

    try:
        message = Message.load(data)
    except Exception:  # it has no error of its own
        raise Unreadable("it is an Outlook message that is damaged") from None
    headers = {name.lower(): value for name, value in message.message_headers.items()}
    listed = {"To": 0x0E04, "Cc": 0x0E03, "Bcc": 0x0E02}
    known: dict[str, Any] = {name: message.properties.str_prop_value(key) for name, key in listed.items()}
    known |= {"From": message.sender, "Date": message.sent_date}
    headers["subject"] = message.subject
    values = {name: str(headers.get(name.lower()) or known.get(name) or "") for name in _HEADERS}
    out.add("\n".join(f"{name}: {one_line(value)}" for name, value in values.items() if value.strip("\0 ")))
    if html := _decoded(lambda: message.html_body):
        read_saved_page(html, out)
    elif text := _decoded(lambda: message.body):
        out.add(text.replace("\r\n", "\n").strip())
    else:
        out.note("The message has no body that can be read. It may be encrypted.")
    for attachment in message.attachments:
        content = attachment.file_bytes if attachment.attached_by_value else None
        out.include(content, attachment.file_name or "an Outlook item")
    return "application/vnd.ms-outlook"


def _values(message: EmailMessage, name: str) -> Iterator[str]:
    for key, raw in message.raw_items():
        if key.lower() == name.lower():
            # Each is read as free text, since the strict forms drop an address or a date that is badly written.
            yield _free_text(one_line(raw))


def _free_text(raw: str) -> str:
    try:
        return str(policy.default.header_factory("Subject", raw))
    except ValueError:  # its encoded words can't be decoded
        return raw


def _shown_parts(part: EmailMessage) -> Iterator[EmailMessage]:
    """The leaves that a mail program shows. Of alternatives that is the richest, since the plain one may be a stub."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    inner = cast("list[EmailMessage]", part.get_payload())
    if part.get_content_subtype() == "alternative":
        bodies = [
            each for each in inner if each.get_content_type() in ("text/plain", "text/html") or each.is_multipart()
        ]
        inner = [*bodies[-1:], *(each for each in inner if each not in bodies)]
    for each in inner:
        if not each.get_content_type().endswith("-signature"):
            yield from _shown_parts(each)


def _content(part: EmailMessage) -> bytes:
    return cast(bytes, part.get_payload(decode=True) or b"")


def _text(part: EmailMessage) -> str:
    charset = part.get_content_charset() or "ascii"
    try:  # mail programs take ISO-8859-1 to mean Windows-1252, which has the euro sign and curly quotes
        return _content(part).decode("cp1252" if charset in ("iso-8859-1", "latin1") else charset)
    except (LookupError, ValueError):  # it names no charset, or a wrong one
        return decode(_content(part))[0]


def _decoded(body: Callable[[], str | None]) -> str | None:
    try:
        return body()
    except UnicodeDecodeError as error:  # it names a wrong code page
        return decode(bytes(error.object).rstrip(b"\0"))[0]
