"""What the victims' fork server does once, so that no victim has to."""

import gc
from importlib import import_module

from pydantic import BaseModel

from tests.fork_server import complete_models

for name in (
    "aiohttp.web",
    "jsonschema",
    "pytest",
    "retinue.app",
    "retinue.models.http.provider",
    "retinue.store.migrations",
    "retinue.store.postgres.presence",
    "retinue.testing.scripted",
    "retinue.tools.mcp.connection",
    "sqlalchemy.dialects.postgresql.psycopg",
    "sqlalchemy.dialects.sqlite",
    "tests.crashes.victim",
):
    import_module(name)
complete_models(BaseModel)
gc.freeze()  # a full collection would copy every page that a fork has shared
