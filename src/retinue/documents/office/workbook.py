"""Excel workbooks: each sheet as a table with its row numbers and column letters, and what floats above its cells."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import anydoc

from retinue.core.words import counted
from retinue.documents.builder import Builder, one_line, table
from retinue.documents.document import Unreadable
from retinue.documents.office import cell_formats
from retinue.documents.office.markdown import Renderer
from retinue.documents.office.package import Element, Package, attribute, child, every, paragraphs, sibling_of

_MOST_CELLS = 500_000
_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
_TRUE = ("1", "true")
_CELL = re.compile(rb"<(\w+:)?c[ >]")
_MARGIN_CODE = re.compile(r'&("[^"]*"|K[0-9A-Fa-f+-]{6}|\d+|[A-Za-z])')
_AMBIGUOUS = re.compile(r"(?<!m)m{1,2}\W+d{1,2}(?!d)|(?<!d)d{1,2}\W+m{1,2}(?!m)", re.IGNORECASE)


@dataclass
class _Findings:
    """What a pass over a sheet's cells found."""

    hidden_rows: int = 0
    hidden_columns: list[str] = field(default_factory=list)
    uncalculated: int = 0
    struck: set[str] = field(default_factory=set)
    date_formats: dict[str, None] = field(default_factory=dict)


def read_workbook(package: Package, out: Builder) -> None:
    main = package.main_part("/xl/workbook.xml")
    links, book = package.links(main), package.tree(main)
    from_1904 = attribute(child(book, "workbookPr"), "date1904") in _TRUE
    date_styles = {
        str(style): tokens for style, code in _formats(package, main) if (tokens := cell_formats.date_tokens(code))
    }
    struck_styles: set[str] = set()
    for styles in map(package.tree, package.related(main, "styles")):
        cell_formats.sign_coloured_negatives(styles)
        struck_styles |= cell_formats.struck_styles(styles)
    for part in package.related(main, "sharedStrings"):
        cell_formats.spell_out_runs(package.tree(part))
        package.set_aside(part, "si")
    sheets: dict[str, tuple[str, _Findings]] = {}
    for sheet in every(book, "sheet"):
        name, part = sheet.get("name", ""), links.get(attribute(sheet, "id") or "", ("", "/missing"))[1]
        if sheet.get("state") in ("hidden", "veryHidden"):
            out.note(f"The hidden sheet {name} is left out.")
        elif len(_CELL.findall(package.content(part) or b"")) > _MOST_CELLS:
            raise Unreadable(f"its sheet {name} has more than the limit of {_MOST_CELLS:,} cells")
        else:
            cell_formats.spell_out_runs(tree := package.tree(part))
            sheets[name] = (part, _prepare(tree, str(len(sheets)), date_styles, struck_styles, from_1904=from_1904))
            package.set_aside(part, "sheetData")
    document = anydoc.to_document(package.saved(), "xlsx")
    renderer = Renderer(document, out)
    tables = (renderer.rows(grid) for block in document.blocks if (grid := block.table))
    grids = {rows[-1][-1]: rows for rows in tables if rows}
    for number, (name, (part, found)) in enumerate(sheets.items()):
        out.add(f"# Sheet: {name}")
        out.add(f"Dates are written as {', '.join(found.date_formats)}." if found.date_formats else "")
        out.add(_labelled(grids.pop(str(number)), found.struck) if str(number) in grids else "")
        out.section("Comments:", _comments(package, part))
        out.section("Links:", _links(package, part))
        out.section("Over the cells:", _drawings(package, part, out))
        out.section("Printed on each page:", _margins(package.tree(part)))
        _note_findings(name, found, out)
    out.add(*map(table, grids.values()))  # none, unless a sheet has lost its labels


def _formats(package: Package, main: str) -> Iterator[tuple[int, str]]:
    for styles in map(package.tree, package.related(main, "styles")):
        declared = styles.iterfind("{*}numFmts/{*}numFmt")
        codes = {int(each.get("numFmtId", 0)): each.get("formatCode", "") for each in declared}
        for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")):
            yield number, (cell_formats.BUILT_IN | codes).get(int(style.get("numFmtId", 0)), "")


def _prepare(
    sheet: Element, label: str, date_styles: dict[str, list[str]], struck_styles: set[str], *, from_1904: bool
) -> _Findings:
    """Write dates and bare formulas as text, and label the rows and columns."""
    found, data = _Findings(), child(sheet, "sheetData")
    if data is None:
        return found
    namespace = str(data.tag).removesuffix("sheetData")
    filled_rows: list[tuple[int, Element]] = []
    columns: set[int] = set()
    number = 0
    for row in data:
        number, column, is_filled = int(row.get("r") or number + 1), 0, False
        for cell in row:
            column = _column_number(reference) if (reference := cell.get("r")) else column + 1
            if not len(cell):
                continue
            is_filled = True
            columns.add(column)
            if cell.get("s") in struck_styles:
                found.struck.add(f"{column_letters(column)}{number}")
            value, tokens = cell.findtext(f"{namespace}v"), date_styles.get(cell.get("s", ""))
            if not value and cell.get("t") != "str" and (formula := cell.findtext(f"{namespace}f")) is not None:
                found.uncalculated += 1
                _write(cell, f"={formula or '(as in the cell before)'}")
            elif (
                tokens
                and value
                and cell.get("t", "n") == "n"
                and (shown := cell_formats.shown_date(float(value), tokens, from_1904=from_1904))
            ):
                _write(cell, shown)
                if _AMBIGUOUS.search(code := "".join(tokens).replace("\\", "")):
                    found.date_formats[code] = None
        if is_filled and row.get("hidden") in _TRUE:
            found.hidden_rows += 1
        elif is_filled:
            filled_rows.append((number, row))
    hidden = [
        range(int(each.get("min", 0)), int(each.get("max", 0)) + 1)
        for each in sheet.iterfind("{*}cols/{*}col")
        if each.get("hidden") in _TRUE
    ]
    found.hidden_columns = [column_letters(each) for each in sorted(columns) if any(each in span for span in hidden)]
    if filled_rows:
        _add_labels(sheet, data, filled_rows, sorted(columns), label)
    return found


def _add_labels(sheet: Element, data: Element, rows: list[tuple[int, Element]], columns: list[int], label: str) -> None:
    """Add row numbers and column letters as cells beyond the last, since the converter keeps no coordinates."""
    last_row, last_column = rows[-1][0], columns[-1]
    del data[data.index(rows[-1][1]) + 1 :]
    for merge in sheet.iterfind("{*}mergeCells/{*}mergeCell"):
        start, _, end = merge.get("ref", "A1").partition(":")
        column, row = min(_column_number(end), last_column), min(int(end.lstrip(_ALPHABET) or 0), last_row)
        is_inside = _column_number(start) <= column and int(start.lstrip(_ALPHABET) or 0) <= row
        merge.set("ref", f"{start}:{column_letters(column)}{row}" if is_inside else start)
    for span in sheet.iterfind("{*}cols/{*}col"):  # people hide all the columns after their last
        if int(span.get("min", 0)) > last_column:
            span.set("hidden", "0")
        elif int(span.get("max", 0)) > last_column:
            span.set("max", str(last_column))
    for number, row_element in rows:
        row_element.append(_new_cell(data, last_column + 1, number, str(number)))
    data.append(letters := sibling_of(data, "row", r=str(last_row + 1)))
    letters.extend(_new_cell(data, each, last_row + 1, column_letters(each)) for each in columns)
    letters.append(_new_cell(data, last_column + 1, last_row + 1, label))


def _labelled(rows: list[list[str]], struck: set[str]) -> str:
    """Move the labels to the top and the left, where they belong. They let empty rows and columns be left out."""
    *body, letters = rows
    body = [row for row in body if any(cell.strip("←↑ ") for cell in row[:-1])]
    for row in body if struck else ():
        for index, letter in enumerate(letters[:-1]):
            if letter + row[-1] in struck and row[index].strip("←↑ ") and "~~" not in row[index]:
                row[index] = f"~~{row[index]}~~"
    kept = [index for index in range(len(letters) - 1) if any(row[index].strip("←↑ ") for row in body)]
    head = ["", *(letters[index] for index in kept)]
    return table([head, *([row[-1], *(row[index] for index in kept)] for row in body)]) if body else ""


def note_hidden(sheet: str, rows: int, columns: list[str], out: Builder) -> None:
    if rows:
        out.note(f"In the sheet {sheet}, hidden or filtered rows are left out: {rows:,} in all.")
    if columns:
        out.note(f"In the sheet {sheet}, these hidden columns are left out: {', '.join(columns)}.")


def _note_findings(name: str, found: _Findings, out: Builder) -> None:
    note_hidden(name, found.hidden_rows, found.hidden_columns, out)
    if found.uncalculated:
        out.note(
            f"The sheet {name} has {counted(found.uncalculated, 'formula')} without a saved result, shown as written. "
            "Open and save it in a spreadsheet program to have the results."
        )


def _comments(package: Package, sheet: str) -> Iterator[str]:
    for part in map(package.tree, package.related(sheet, "comments")):
        for comment in every(part, "comment"):
            text = "".join(each.text or "" for each in every(comment, "t"))
            if text.startswith("[Threaded comment]"):  # its start is a notice for older versions of Excel
                text = text.split("\n\n", 2)[-1]
            yield f"{comment.get('ref')}: {one_line(text)}"


def _links(package: Package, sheet: str) -> Iterator[str]:
    addresses = package.addresses(sheet)
    for link in package.tree(sheet).iterfind("{*}hyperlinks/{*}hyperlink"):
        if address := addresses.get(attribute(link, "id") or ""):
            yield f"{link.get('ref')}: {address}"


def _drawings(package: Package, sheet: str, out: Builder) -> Iterator[str]:
    for part in package.related(sheet, "drawing"):
        for each in (part, *package.related(part, "diagramData")):
            yield from paragraphs(package.tree(each))
        for chart in map(package.tree, package.related(part, "chart", "chartEx")):
            cells = ", ".join(dict.fromkeys(each.text or "" for each in every(chart, "f")))
            names = [each.findtext(".//{*}v") or "" for each in chart.iterfind(".//{*}ser/{*}tx")]
            yield f"[Chart of {cells}: {'; '.join(filter(None, [*paragraphs(chart), *names])) or 'no title'}]"
        yield from (out.picture(package.content(each)) for each in package.related(part, "image"))


def _margins(sheet: Element) -> Iterator[str]:
    for margin in sheet.iterfind("{*}headerFooter/*"):
        text = one_line(_MARGIN_CODE.sub(" ", margin.text or "").replace("&&", "&"))
        yield "" if text.lower() in ("page", "page of") else text


def _column_number(reference: str) -> int:
    number = 0
    for letter in reference.rstrip("0123456789"):
        number = number * 26 + ord(letter) - 64
    return number


def column_letters(number: int) -> str:
    return column_letters((number - 1) // 26) + _ALPHABET[(number - 1) % 26] if number else ""


def _new_cell(beside: Element, column: int, row: int, text: str) -> Element:
    _write(cell := sibling_of(beside, "c", r=f"{column_letters(column)}{row}"), text)
    return cell


def _write(cell: Element, text: str) -> None:
    cell[:] = [sibling_of(cell, "v", text)]
    cell.set("t", "str")
    cell.set("s", "0")
