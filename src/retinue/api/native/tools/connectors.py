"""Attaching files from GitHub and Forgejo."""

from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Annotated

from fastapi import Query
from pydantic import Field

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit
from retinue.core.pagination import page_of
from retinue.core.types.api import Attached, ConnectorInfo, Estimate, Repository, TreeEntry
from retinue.core.types.sdk import Page
from retinue.service.definitions.spec import StrictModel
from retinue.service.toolkits import forges

if TYPE_CHECKING:
    from retinue.service.connectors.browser import RepositoryBrowser

routes = Routes("/api/connectors", "Connectors")
Text = Annotated[str, Field(max_length=1000)]
PageCursor = Annotated[str | None, Query(pattern=r"^[1-9][0-9]{0,5}$", description="The `next` of the page before.")]


class FileSelection(StrictModel):
    repository: Text
    """`owner/name`, or its address."""
    ref: Text | None = None
    """A branch, tag or commit. By default the default branch."""
    paths: Annotated[list[Text], Field(min_length=1, max_length=500)]
    """Files and folders. An empty one is the whole repository."""
    exclude: Annotated[list[Text], Field(max_length=1000)] = []  # noqa: RUF012 - pydantic copies it
    """What to leave out of the folders, written as in `.gitignore`."""


@routes.get("", scope="read")
async def list_connectors(request: ApiRequest) -> Page[ConnectorInfo]:
    """List the connectors granted to the caller. One that failed its check says why, and its other routes give 409."""
    user = request.caller.user
    configured = request.services.connectors.all(user, await request.services.credentials.keyring(user.name))
    return Page([*configured, *await forges.connectors(request.services.resources, user)], None)


@routes.get("/{name}/repositories", scope="run")
async def list_repositories(request: ApiRequest, name: str, cursor: PageCursor = None) -> Page[Repository]:
    """List the repositories that the connector's credentials reach, in the service's own pages."""
    async with await _picker(request, name) as picker:
        return await picker.repositories(int(cursor or 1))


@routes.get("/{name}/tree", scope="run")
async def browse_tree(
    request: ApiRequest,
    name: str,
    repository: Text,
    path: Text = "",
    ref: Text | None = None,
    limit: Limit = 1000,
    cursor: Cursor = None,
) -> Page[TreeEntry]:
    """List one folder of a repository, folders first."""
    async with await _picker(request, name) as picker:
        entries = await picker.tree(repository, ref, path)
    return page_of(entries, lambda e: f"{e.kind != 'folder':d}{e.path.rpartition('/')[2]}", limit, cursor)


@routes.post("/{name}/estimate", scope="run")
async def estimate_tokens(request: ApiRequest, name: str, body: FileSelection) -> Estimate:
    """Estimate what attaching these files would add to a message."""
    async with await _picker(request, name) as picker:
        return await picker.estimate(body.repository, body.ref, body.paths, body.exclude)


@routes.post("/{name}/attach", scope="run", status=201)
async def attach_files(request: ApiRequest, name: str, body: FileSelection) -> Attached:
    """Make an upload of each file. Send them in a message as any others."""
    files, user = request.services.files, request.user_name
    async with await _picker(request, name) as picker:
        return await picker.attach(body.repository, body.ref, body.paths, body.exclude, files, user)


async def _picker(request: ApiRequest, name: str) -> AbstractAsyncContextManager["RepositoryBrowser"]:
    user = request.caller.user
    if name in await forges.saved_forges(request.services.resources, user):
        return forges.opened(request.services.resources, user, name)
    return request.services.connectors.open(name, user, await request.services.credentials.keyring(user.name))
