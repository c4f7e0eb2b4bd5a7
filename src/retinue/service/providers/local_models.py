"""Getting a model of the short list ready while the server runs, and then making it everyone's default."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from retinue.core.errors import Conflict, NotFound, RetinueError
from retinue.core.types.api import LocalModelInfo, LocalModelStatus
from retinue.models.local import extra
from retinue.models.local.names import HubName, downloaded_file, read_name, short_name
from retinue.models.local.shortlist import SHORTLIST
from retinue.runtime.process import ProcessState
from retinue.service.providers.admin_settings import AdminSettings

if TYPE_CHECKING:
    from retinue.models.local.hub import Download


@dataclass
class _Job:
    status: LocalModelStatus = "preparing"
    download: "Download | None" = None
    error: str | None = None


class LocalModels:
    """Lists the models that an admin can start from the browser, and downloads one at a time."""

    def __init__(self, admin_settings: AdminSettings, process: ProcessState) -> None:
        self._admin_settings = admin_settings
        self._process = process
        self._jobs: dict[str, _Job] = {}

    async def all(self) -> list[LocalModelInfo]:
        chosen = (await self._admin_settings.current()).get("local_model")
        return [self._describe(key, is_chosen=key == chosen) for key in SHORTLIST]

    def start(self, key: str) -> LocalModelInfo:
        if key not in SHORTLIST:
            raise NotFound(f"There is no local model {key!r:.100}. The list has: {', '.join(SHORTLIST)}.")
        if "local" in self._process.settings.providers:
            raise Conflict("The operator's config already has a provider called local. Change it there.")
        busy = next((other for other, job in self._jobs.items() if job.status != "failed"), None)
        if busy is None:
            self._jobs = {key: _Job()}
            self._process.spawn(self._run(key, self._jobs[key]))
        elif busy != key:
            raise Conflict(f"{SHORTLIST[busy].title} is still being downloaded. Wait until it is done.")
        return self._describe(key, is_chosen=False)

    def _describe(self, key: str, *, is_chosen: bool) -> LocalModelInfo:
        listed, job = SHORTLIST[key], self._jobs.get(key)
        size, received = listed.size, 0
        if job and job.download:
            with suppress(OSError):  # the partial file has just got its final name
                size, received = job.download.size, job.download.size - job.download.remaining()
        resting: LocalModelStatus = "chosen" if is_chosen else "downloaded" if _is_here(key) else "available"
        return LocalModelInfo(
            id=key,
            title=listed.title,
            about=listed.about,
            source=listed.model,
            size=size,
            received=received,
            status=job.status if job else resting,
            error=job.error if job else None,
        )

    async def _run(self, key: str, job: _Job) -> None:
        # The thread is a daemon, so that a shutdown needn't wait. The next try goes on from the partial file.
        done: Future[None] = Future()
        done.set_running_or_notify_cancel()
        threading.Thread(target=_prepare, args=(key, job, done), daemon=True).start()
        try:
            await asyncio.wrap_future(done)
            model = f"local/{short_name(SHORTLIST[key].model)}"
            await self._admin_settings.save(local_model=key, default_model=model, demo=False)
            del self._jobs[key]
        except Exception as error:
            if not isinstance(error, RetinueError):
                logging.getLogger("retinue").exception("The local model %s could not be prepared.", key)
            job.status, job.error = "failed", self._process.mask(str(error))


def _name_of(key: str) -> HubName:
    name = read_name(SHORTLIST[key].model)
    assert isinstance(name, HubName)
    return name


def _is_here(key: str) -> bool:
    return downloaded_file(_name_of(key)) is not None


def _prepare(key: str, job: _Job, done: Future[None]) -> None:
    try:
        extra.install(logging.getLogger("retinue").info)
        if not _is_here(key):
            from retinue.models.local.hub import plan_download

            job.download = plan_download(_name_of(key))
            job.download.check_room()
            job.status = "downloading"
            job.download.run()
        done.set_result(None)
    except Exception as error:
        done.set_exception(error)
