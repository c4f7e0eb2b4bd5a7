"""An API's description, from its text to tools and the requests that they would send. Nothing is sent."""

import json
import re
from contextlib import suppress

from retinue.core.errors import ToolError
from retinue.tools.api.loading import _MALFORMED, Loader
from retinue.tools.api.options import ApiOptions

SEEDS = [
    """openapi: 3.0.0
paths:
  /a/{id}?x=1:
    parameters: [{name: id, in: path, style: label, schema: {type: string}}]
    post:
      operationId: make
      tags: [t]
      parameters: [{name: q, in: query, explode: false, schema: {type: array}}, {name: H, in: header}]
      requestBody: {content: {application/json: {schema: {$ref: "#/c/A"}, example: {n: 1}}}}
      responses: {200: {content: {text/csv: {}}}}
c:
  A: {allOf: [{required: [n]}], properties: {n: {type: integer, nullable: true, minimum: 0}, a: {$ref: "#/c/A"}}}
""",
    """{"swagger": "2.0", "paths": {"/f": {"put": {"consumes": ["multipart/form-data"], "parameters": [
{"name": "n", "in": "formData", "type": "string", "enum": ["a"], "pattern": "^a", "default": "a"},
{"name": "q", "in": "query", "type": "array", "items": {"type": "number"}, "collectionFormat": "pipes"}]}}}}""",
    '{"openrpc": "1.2", "methods": [{"name": "m", "params": [{"name": "a", "schema": {"oneOf": [{"maximum": 1}]}}]}]}',
]
WORDS = [
    *("$ref", "#", "anyOf", "oneOf", "allOf", "not", "items"),
    *("readOnly", "exclusiveMinimum", "multipleOf", "const", "format", "binary", "file", "cookie"),
    *("deepObject", "matrix", "application/x-www-form-urlencoded", "body", "\\r\\n", "&a ", "*a", "<<", "..", "{"),
]
_OPTIONS = ApiOptions(spec="", base_url="https://example.com/v1")


def check(data):
    loader = Loader("api", _OPTIONS, None)
    try:
        tools = loader._tools(loader._read(data))
    except _MALFORMED:  # `load` makes a ConfigError of these
        return None
    assert len({tool.spec.name for tool in tools}) == len(tools)
    for tool in tools:
        spec = tool.spec
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", spec.name)
        json.dumps([spec.description, spec.parameters], ensure_ascii=False, allow_nan=False).encode()
        for value in ("a/b\r\n", "a", [1], {"n": 1}):
            arguments = dict.fromkeys(spec.parameters.get("properties", ()), value)
            with suppress(ToolError):
                tool.check(arguments)
            with suppress(ToolError):
                request = tool._operation.request(arguments)
                lines = [request.path, *request.query, *request.cookies, *request.headers, *request.headers.values()]
                assert not re.search("[\r\n\0]", "".join(lines))
    return tools
