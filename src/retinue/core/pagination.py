"""Pages of lists: reading those of another service, and cutting our own, whose cursor names the last item shown."""

import sys
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Hashable, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any, TypeVar

from retinue.core.errors import ToolError, UsageError
from retinue.core.limits import PAGE_ITEMS
from retinue.core.types.sdk import Page

_MOST_PAGES = 5000


@dataclass
class Listing:
    items: list[Any] = field(default_factory=list)
    is_cut: bool = False
    """The service has more than these."""
    total: int | None = None


@dataclass
class Part(Listing):
    """One page of another service's list. It `is_cut` if the service has more that no page leads to."""

    following: Hashable = None
    """What to ask the next page by. None at the end."""


async def read_pages(
    fetch: Callable[[Any], Awaitable[Part]], most: int, source: str, first: Hashable = None
) -> Listing:
    """Read up to `most` items from another service. `fetch` is given `first`, and then each page's `following`."""
    found = Listing()
    async with aclosing(_each_page(fetch, source, first)) as pages:
        async for page in pages:
            found.items += page.items
            found.is_cut, found.total = page.is_cut or page.following is not None, page.total
            if len(found.items) >= most:
                break
    return Listing(found.items[:most], found.is_cut or len(found.items) > most, found.total)


async def stream_pages(
    fetch: Callable[[Any], Awaitable[Part]], source: str, first: Hashable = None
) -> AsyncIterator[Any]:
    """Yield all the items of another service's list, holding one page at a time. Raises if the list ends early."""
    async for page in _each_page(fetch, source, first):
        for item in page.items:
            yield item
        if page.is_cut and page.following is None:
            raise ToolError(f"{source}'s list ended before all that it says it has.")


async def _each_page(
    fetch: Callable[[Any], Awaitable[Part]], source: str, place: Hashable
) -> AsyncGenerator[Part, None]:
    asked: set[Hashable] = set()
    while place not in asked and len(asked) < _MOST_PAGES:
        asked.add(place)
        yield (page := await fetch(place))
        if (place := page.following) is None:
            return
    raise ToolError(f"{source}'s pages of results don't end.")


T = TypeVar("T")


def cut(fetched: Sequence[T], limit: int, place: Callable[[T], object]) -> Page[T]:
    """Make a page of items that were fetched in order from the cursor on. Fetch `limit + 1`, to show if more follow."""
    return Page(list(fetched[:limit]), str(place(fetched[limit - 1])) if len(fetched) > limit else None)


def page_of(items: Sequence[T], place: Callable[[T], str], limit: int, cursor: str | None) -> Page[T]:
    """Make a page of a list that is all in memory. A cursor still works once its item is gone."""
    return cut(sorted((item for item in items if cursor is None or place(item) > cursor), key=place), limit, place)


async def every_item(fetch: Callable[..., Awaitable[Page[T]]], most: int | None = None) -> AsyncIterator[T]:
    """Yield the items of all pages, or the first `most`. `fetch` takes `limit` and `cursor`."""
    cursor, left = None, sys.maxsize if most is None else most
    while left > 0:
        page = await fetch(limit=min(PAGE_ITEMS, left), cursor=cursor)
        for item in page.items:
            yield item
        if (cursor := page.next) is None:
            return
        left -= len(page.items)


def batches(items: Sequence[T], size: int) -> Iterator[list[T]]:
    """Yield the items `size` at a time. `itertools.batched` needs Python 3.12."""
    return (list(items[start : start + size]) for start in range(0, len(items), size))


def number_in(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 19):
        raise bad_cursor(cursor)
    return int(cursor)


def bad_cursor(cursor: str) -> UsageError:
    return UsageError(f"{cursor!r:.100} is not a cursor. Pass the `next` of the page before.")
