"""The `web_tools` toolset."""

import asyncio
import re

from yarl import URL

from retinue.core.errors import ToolError
from retinue.core.limits import MIB
from retinue.net.errors import NetError
from retinue.net.guard import AddressGuard, read_url
from retinue.tools.function import tool
from retinue.tools.threads import in_own_thread

_PAGE_BYTES = 10 * MIB
_SECONDS = 30.0
_HEADERS = {"Accept": "text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.5"}
_BINARY_TYPE = re.compile(r"(image|audio|video|font)/(?!svg).*|application/(pdf|zip|gzip|wasm|vnd\.openxml.*)")


class WebTools:
    def __init__(self, guard: AddressGuard) -> None:
        self._guard = guard

    @tool(name="web_tools__fetch_page", idempotent=True, open_world=True)
    async def fetch_page(self, url: str, include_links: bool = True, include_images: bool = False) -> str:
        """Fetch a web page as Markdown, or a text file as it is. The page's scripts are not run.

        Args:
            url: The whole address, starting with http:// or https://.
            include_links: Keep the addresses of links.
            include_images: Keep the addresses of images.
        """
        try:
            async with asyncio.timeout(_SECONDS):
                address, content_type, body = await self._download(read_url(url))

                def read() -> str:
                    from retinue.tools.builtin.readable import readable  # slow to import, so not on the loop

                    return readable(body, content_type, str(address), links=include_links, images=include_images)

                return await in_own_thread(read)
        except NetError as error:
            raise ToolError(str(error)) from None
        except TimeoutError:
            raise ToolError(f"The page took longer than the limit of {_SECONDS:g} seconds.") from None

    async def _download(self, url: URL) -> tuple[URL, str, bytes]:
        async with self._guard.get(url, _HEADERS) as (address, response):
            if response.status >= 300:
                raise ToolError(f"{address.host} answered with HTTP {response.status}.")
            content_type = response.headers.get("Content-Type", "")
            if _BINARY_TYPE.fullmatch(kind := content_type.partition(";")[0].strip().lower()):
                raise ToolError(f"That is a binary file ({kind:.100}), and only web pages and text can be read.")
            return address.with_user(None), content_type, await response.read(_PAGE_BYTES)
