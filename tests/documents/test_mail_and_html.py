from email.message import EmailMessage

import pytest

from tests.documents.samples import at, pdf, picture


def mail(text="Plain", **headers):
    message = EmailMessage()
    for name, value in {"From": "a@example.com", "Subject": "Größe", **headers}.items():
        message[name] = value
    message.set_content(text, cte="base64")
    return message


def test_a_mail_comes_with_its_attachments_and_names_those_that_were_not_read(read):
    message = mail("This mail needs HTML.")
    message.add_alternative("<p>Am 3. März</p><p style='display: none'>Unseen</p>", subtype="html", charset="cp1252")
    message.add_attachment(pdf(at(50, 700, "Invoice 7")), maintype="application", subtype="pdf", filename="a.pdf")
    message.add_attachment(picture(), maintype="image", subtype="png", filename="b.png")
    message.add_attachment(b"%PDF-1.7 torn", maintype="application", subtype="pdf", filename="c.pdf")
    message.add_attachment(mail("Forwarded", Subject="Earlier"))
    document = read(bytes(message), "no ending")
    assert document.text.split("\n\n") == [
        *("From: a@example.com\nSubject: Größe", "Am 3. März"),
        *("# Attachment: a.pdf", "# Page 1", "Invoice 7", "# Attachment: b.png", "[Attached as image 1]"),
        *("# Attachment: c.pdf", "[Not read.]"),
        *("# Attachment: Earlier.eml", "From: a@example.com\nSubject: Earlier", "Forwarded"),
    ]
    assert document.notes == ["The attachment c.pdf was not read: it is a PDF that is damaged."]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_mail_that_names_no_charset_is_read_all_the_same(read, encoding):
    text = "From: Team <a@example.com\r\nDate: yesterday\r\n\r\nSchöne Grüße\r\n"
    assert read(text.encode(encoding), "a.EML").text == "From: Team <a@example.com\nDate: yesterday\n\nSchöne Grüße"


@pytest.mark.parametrize("encoding", ["windows-1251", "utf-8"])
def test_a_page_is_read_in_the_encoding_that_it_names(read, encoding):
    assert read(f"<meta charset={encoding}>Привет".encode(encoding), "a.htm").text == "Привет"


def test_mail_inside_mail_ends_at_a_limit(read):
    message = mail("Innermost")
    for _ in range(12):
        message, inner = mail(), message
        message.add_attachment(inner)
    assert "inside another" in read(bytes(message), "a.eml").notes[0]


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        (
            "<h2>Area</h2>10<sup>2</sup> <s>not</s> <span style='text-decoration: line-through'>yet</span>",
            "## Area\n\n10² ~~not~~ ~~yet~~",
        ),
        (
            "<input value=4711> <input type=checkbox checked>"
            "<select><option>a<option selected>b</select><input type=hidden value=x>",
            "[4711] [x] [b]",
        ),
        (
            "<table><tr><th>a<th>b<tr><td rowspan=2>1<td>2|3<tr><td>4</table>",
            "| a | b |\n| --- | --- |\n| 1 | 2\\|3 |\n| ↑ | 4 |",
        ),
        ("<table><tr><td><table><tr><th>a<tr><td>1</table></table>", "| a |\n| --- |\n| 1 |"),
        (
            "<p hidden>No</p><img src='https://example.com/a.png' alt=Chart><img src=x width=1>",
            "[Picture: Chart, not shown]",
        ),
        ("<div id=app></div><script>draw()</script>", "<div id=app></div><script>draw()</script>"),
    ],
    ids=range(6),
)
def test_a_saved_page_reads_as_a_browser_shows_it(read, html, shown):
    assert read(html.encode(), "page.html").text == shown


def test_a_mail_that_says_latin_1_keeps_its_euro_sign(read):
    assert read(b"Content-Type: text/plain; charset=ISO-8859-1\n\n\x80 5", "a.eml").text == "€ 5"


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ("<ol type=a><li>x<li value=5>y</ol>", "a. x\ne. y"),
        ("<ol reversed style='list-style-type: upper-roman'><li>x<li>y</ol>", "II. x\nI. y"),
        ("<p style='text-decoration: line-through'>Old</p>", "~~Old~~"),
        (
            "<table><tr><th>Item<th>Off<th>Price<tr><td><table><tr><td>Nut</table><td><td>5</table>",
            "| Item | Off | Price |\n| --- | --- | --- |\n| Nut |  | 5 |",
        ),
    ],
)
def test_numbers_struck_text_and_columns_are_as_a_browser_shows_them(read, html, shown):
    assert read(html.encode(), "a.html").text == shown


@pytest.mark.parametrize("start", [b"<table><tr><th>", b'<span style="text-decoration: line-through">'])
def test_tags_that_are_never_closed_keep_their_text(read, start):
    assert read((start + b"a") * 1000, "page.html").text.split() == ["a"] * 1000


@pytest.mark.parametrize(
    "header",
    [
        b"Content-Type: text/plain; name*",
        b'Content-Type: text/plain; charset="undefined"',
        b"Content-Disposition: inline; filename*=undefined''a%E9",
        b"Subject: =?utf-7?q?=E9+2D0-?=",
    ],
)
def test_a_broken_header_does_not_cost_a_mail_its_text(read, header):
    assert read(b"From: a@example.com\n" + header + b"\n\nHello", "a.eml").text.endswith("\n\nHello")
