"""Print the OpenAPI description of the native routes. No server runs, and no config is read."""

import json
import sys

from msgspec import Struct

from retinue.api.common.routing import NATIVE
from retinue.server.app import ROUTES, description


def subclasses(kind):
    for child in kind.__subclasses__():
        yield child
        yield from subclasses(child)


document = description()
native = {each.path.replace(":path}", "}") for routes in ROUTES if routes.family is NATIVE for each in routes.declared}
document["paths"] = {path: operations for path, operations in document["paths"].items() if path in native}
document["x-omit-defaults"] = [kind.__name__ for kind in subclasses(Struct) if kind.__struct_config__.omit_defaults]
json.dump(document, sys.stdout)
