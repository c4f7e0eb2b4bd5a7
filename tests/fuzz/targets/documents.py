"""Mail, HTML, cells' formats, and the XML inside office files. The first line says which, and the target zips it."""

import io
import zipfile

from retinue.documents.builder import Builder
from retinue.documents.conversion import convert
from retinue.documents.document import Unreadable
from retinue.documents.html import read_web_page
from retinue.documents.office.cell_formats import date_tokens, shown_date
from tests.documents import samples
from tests.fuzz.inputs import text_of


def parts_of(package, left_out=()):
    with zipfile.ZipFile(io.BytesIO(package)) as file:
        return {name: file.read(name) for name in file.namelist() if not any(word in name for word in left_out)}


def fill_book(book):
    sheet = book.active
    sheet.append(["a", 45000.5, "=A1", -1])
    sheet.append([1, 2])
    sheet["B1"].number_format = "dd/mm/yy h:mm:ss.0"
    sheet["D1"].number_format = "0;[Red]0"
    sheet.merge_cells("A2:B2")
    sheet.column_dimensions["D"].hidden = True


def fill_deck(deck):
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "Title"


_WORD = (
    '<w:p><w:ins w:author="A"><w:r><w:t>new</w:t></w:r></w:ins><w:del><w:r><w:delText>old</w:delText></w:r></w:del>'
    '<w:r><w:sym w:font="Wingdings" w:char="F0FE"/><w:fldChar><w:ffData><w:ddList><w:result w:val="0"/>'
    '<w:listEntry w:val="a"/></w:ddList></w:ffData></w:fldChar></w:r>'
    + samples.run("2", '<w:vertAlign w:val="superscript"/><w:position w:val="6"/>')
    + "</w:p><w:tbl><w:tr><w:tc><w:p/></w:tc></w:tr></w:tbl>"
)
_LIST = (
    '<text:list text:style-name="L"><text:list-item text:start-value="2">'
    "<text:p>a</text:p></text:list-item></text:list>"
)
_LIST_STYLE = (
    '<text:list-style styl:name="L"><text:list-level-style-number text:level="1" styl:num-format="i" '
    'text:display-levels="1" text:start-value="1"/></text:list-style>'
)
_SHEET = (
    '<tabl:table tabl:name="S"><tabl:table-column tabl:visibility="collapse" tabl:number-columns-repeated="1"/>'
    '<tabl:table-row><tabl:table-cell tabl:number-columns-spanned="1"><text:p>a</text:p></tabl:table-cell>'
    "<tabl:table-cell><text:p>b</text:p><offi:annotation/></tabl:table-cell></tabl:table-row></tabl:table>"
)
_BOOK = parts_of(samples.workbook(fill_book), ["theme"])
_PACKAGES = {
    "docx word/document.xml": parts_of(samples.word(_WORD), ["styles", "theme", "thumbnail", "numbering"]),
    "xlsx xl/worksheets/sheet1.xml": _BOOK,
    "xlsx xl/styles.xml": _BOOK,
    "xlsx xl/_rels/workbook.xml.rels": _BOOK,
    "pptx ppt/slides/slide1.xml": parts_of(samples.slides(fill_deck), ["Layout", "Master", "theme", "thumb", "print"]),
    "odt content.xml": parts_of(samples.opendocument("text", _LIST, _LIST_STYLE)),
    "ods content.xml": parts_of(samples.opendocument("spreadsheet", _SHEET)),
}
SEEDS = [
    *(f"{name}\n{parts[name.split()[1]].decode()}" for name, parts in _PACKAGES.items()),
    'format\n[$-409]dddd, mmm d "of" yyyy\\ h:mm:ss.00 AM/PM;@',
    """a.html
<meta charset="utf-8"><title>T</title><base href="/a"><ol start="3" type="i"><li value="2">a<sup>2</sup></ol><h2>b</h2>
<table><tr><th rowspan="2" colspan="2">a<th>b
<tr><td><a href="b">c</a><img src="data:image/png;base64,AA" alt="d"></table>
<p style="text-decoration: line-through">e<input type="radio"><select><option>f</select><pre>g</pre>""",
    """a.eml
From: =?utf-8?q?=C3=85?= <a@example.com>
Subject: s
Content-Type: multipart/mixed; boundary="b"

--b
Content-Type: text/html; charset="utf-8"
Content-Transfer-Encoding: quoted-printable

<p>a=20b
--b
Content-Disposition: attachment; filename*=utf-8''a.txt
Content-Transfer-Encoding: base64

aGk=
--b
Content-Type: message/rfc822

Subject: inner

c
--b--
""",
]
WORDS = [
    *("utf-16", "idna", "punycode", "hex"),
    *("undefined", "unicode_escape", "message/delivery-status", "multipart/alternative", "image/png"),
    *("<table>", "<ul>", "<blockquote>", "<h9>", "<video>", "<br>", "<code>", "&#xd800;", "reversed", "[h]", "a/p"),
    *("XFD1048576", "$A$1", "a1", "A:A", "A1:", "1.0", "2958465", "hidden", "../../..", "=?x?b?a?=", "*0*="),
]
_NO_NUMBER = ("invalid literal for int", "could not convert string to float", "Exceeds the limit")


def check(data):
    name, _, content = data.partition(b"\n")
    name = text_of(name)
    if name == "format":
        tokens = date_tokens(text_of(content))
        return tokens and [shown_date(serial, tokens, from_1904=True) for serial in (0, 59.99999999, 2_949_999.9)]
    if name == "a.html":
        read_web_page(text_of(content), "https://example.com/", links=True, images=True).encode()
    elif name in _PACKAGES:
        content = samples.archive(_PACKAGES[name] | {name.split()[1]: content})
    elif name != "a.eml":
        return None
    try:
        out = Builder(convert)
        document = out.finish(convert(content, name, out))
    except Unreadable:
        return None
    except ValueError as error:
        if name in _PACKAGES and str(error).startswith(_NO_NUMBER):  # the reader rightly calls such a file damaged
            return None
        raise
    assert b"\0" not in document.shown.encode()
    return True
