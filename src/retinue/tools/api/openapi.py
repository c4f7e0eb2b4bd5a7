"""OpenAPI 3 and Swagger 2 as operations."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any
from urllib.parse import quote, unquote

from retinue.config.web import HEADER_NAME
from retinue.core.jsontext import JsonObject
from retinue.tools.api import bodies, parameters, swagger
from retinue.tools.api.answers import read_answer
from retinue.tools.api.operation import Entry, HttpRequest, Operation, describe, described, server_of
from retinue.tools.api.options import ApiOptions
from retinue.tools.api.parameters import PLACEHOLDER, Parameter
from retinue.tools.api.references import References
from retinue.tools.api.schemas import arguments_schema

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options")
_PLACES = ("path", "query", "header", "cookie")
_NOT_A_MODELS = {
    *("accept", "authorization", "connection", "content-length", "content-type", "cookie", "host"),
    *("proxy-authorization", "transfer-encoding", "upgrade", "x-http-method-override"),
}


class OpenApi:
    def __init__(self, references: References, options: ApiOptions, filled: set[tuple[str, str]]) -> None:
        """`filled` has the place and name of each parameter that the operator supplies. A model doesn't see them."""
        self._references = references
        self._root = references.root
        self._options = options
        self._filled = filled | {("header", name) for name in _NOT_A_MODELS}

    def entries(self, skip: Callable[[str, Exception], None]) -> Iterator[Entry]:
        paths = self._root.get("paths")
        for path, written in paths.items() if isinstance(paths, dict) else ():
            try:
                item = {} if path.startswith("x-") else self._references.follow(written)
            except ValueError as error:
                skip(path, error)
                continue
            for key, node in item.items():
                if (method := key.lower()) in _METHODS:
                    known = node if isinstance(node, dict) else {}
                    yield Entry(
                        id=str(known.get("operationId") or "_".join([method, *re.findall(r"[^\W_]+", path)])),
                        method=method.upper(),
                        path=path,
                        tags=[str(tag) for tag in known["tags"]] if isinstance(known.get("tags"), list) else (),
                        build=partial(self._operation, method.upper(), path, item, node),
                    )

    def _operation(self, method: str, path: str, item: JsonObject, node: Any) -> Operation:
        node = self._references.follow(node)
        listed = map(self._references.follow, [*(item.get("parameters") or ()), *(node.get("parameters") or ())])
        declared = list({_identity(p): p for p in listed}.values())  # an operation's own replace its path's
        if "swagger" in self._root:
            node, declared = swagger.upgraded(self._root, node, declared)
        template, _, query = path.partition("#")[0].partition("?")
        named = self._named(declared, template)
        properties = {name: described(self._schema_of(p), p) for name, p in named.items()}
        required = [name for name, p in named.items() if p.get("required") is True or p["in"] == "path"]
        body = None
        if node.get("requestBody") and (sent := self._references.follow(node["requestBody"])).get("content"):
            body, schema = self._body(sent["content"])
            properties["body"] = described(schema, sent)
            required += ["body"] if sent.get("required") is True else []
        fixed = [quote(pair, safe="=%") for pair in query.split("&") if pair and "{" not in pair]
        taken = {name for _, name in self._filled} | {unquote(pair.partition("=")[0]) for pair in fixed}
        writer = _Writer(
            method=method,
            template=template if template.startswith("/") else f"/{template}",
            fixed=fixed,
            arguments={name: self._parameter(p) for name, p in named.items()},
            taken=taken | {p["name"] for p in named.values()},
            body=body,
            accept=_accept(node),
        )
        security = node.get("security", self._root.get("security") or None)
        servers = node.get("servers") or item.get("servers") or self._root.get("servers")
        return Operation(
            description=describe(node, f"{method} {path}"),
            parameters=arguments_schema(self._references, properties, required),
            server=server_of(servers, self._options.server_variables),
            request=writer.write,
            read=read_answer,
            security=None if security is None else [list(choice) for choice in security],
        )

    def _named(self, declared: list[JsonObject], template: str) -> dict[str, JsonObject]:
        """Each parameter by its argument's name: its own, or with its place in front if two share it."""
        in_path = PLACEHOLDER.findall(template)
        by_name = {p["name"]: p for p in declared if p["in"] == "path"}
        kept = [by_name.get(name) or {"name": name, "in": "path"} for name in dict.fromkeys(in_path)]
        kept += [p for p in declared if p["in"] in _PLACES[1:] and _identity(p) not in self._filled]
        if odd := [p["name"] for p in kept if p["in"] == "header" and not HEADER_NAME.fullmatch(p["name"])]:
            raise ValueError(f"{odd[0]!r:.80} can't be a header's name")
        takers = Counter(["body", *(p["name"] for p in kept)])
        named: dict[str, JsonObject] = {}
        for p in kept:
            name = p["name"]
            while takers[name] > (name == p["name"]) or name in named:
                name = f"{p['in']}_{name}"
            named[name] = p
        return named

    def _schema_of(self, node: JsonObject) -> Any:
        holder = next(iter(node["content"].values())) if node.get("content") else node
        return holder.get("schema") or {"type": "string"}

    def _parameter(self, node: JsonObject) -> Parameter:
        style = str(node.get("style") or ("simple" if node["in"] in ("path", "header") else "form"))
        return Parameter(
            name=node["name"],
            place=node["in"],
            style=style,
            explode=node.get("explode", style == "form") is True,
            as_json=any(bodies.kind_of(media_type) == "json" for media_type in node.get("content") or ()),
            takes_slash=any(fnmatchcase(node["name"].lower(), name.lower()) for name in self._options.allow_slash),
        )

    def _body(self, content: JsonObject) -> tuple[bodies.Body, Any]:
        media_type = bodies.preferred(content)
        if not (media_type.isascii() and media_type.isprintable()):
            raise ValueError(f"{media_type!r:.80} is not a media type")
        media, kind = content[media_type] or {}, bodies.kind_of(media_type)
        if kind == "json":
            return bodies.Body(media_type), media.get("schema")
        if kind == "raw":
            return bodies.Body(media_type), {"type": "string", "description": f"The body, as {media_type}."}
        schema = self._references.follow(media.get("schema") or {})
        if schema.get("type", "object") != "object":  # some describe the parts as a list, which names none of them
            schema = {"properties": {"file": {"format": "binary"}}}
        properties, encoding = self._form_fields(schema), media.get("encoding") or {}
        fields = {name: self._parameter(encoding.get(name, {}) | {"name": name, "in": "form"}) for name in properties}
        files = {name: file for name, p in properties.items() if kind == "multipart" and (file := self._as_file(p))}
        schema = {"type": "object"} | self._without(schema, files)
        schema["properties"] = (schema.get("properties") or {}) | files
        return bodies.Body(media_type, fields, frozenset(files)), schema

    def _form_fields(self, schema: JsonObject) -> JsonObject:
        parts = [*map(self._references.follow, schema.get("allOf") or ()), schema]
        return {name: inner for part in parts for name, inner in (part.get("properties") or {}).items()}

    def _without(self, schema: JsonObject, names: Mapping[str, Any]) -> JsonObject:
        """The schema, with these properties taken out of the parts of its `allOf`."""
        parts = [
            part | {"properties": {name: p for name, p in (part.get("properties") or {}).items() if name not in names}}
            for part in map(self._references.follow, schema.get("allOf") or ())
        ]
        return schema | {"allOf": parts} if parts else schema

    def _as_file(self, written: Any) -> JsonObject | None:
        def is_file(node: JsonObject) -> bool:
            return node.get("format") == "binary" or node.get("type") == "file" or "contentMediaType" in node

        schema = self._references.follow(written if isinstance(written, dict) else {})
        if any(map(is_file, [schema, *map(self._references.follow, schema.get("anyOf") or ())])):
            return described(bodies.FILE, schema)
        if isinstance(schema.get("items"), dict) and is_file(self._references.follow(schema["items"])):
            return described({"type": "array", "items": bodies.FILE}, schema)
        return None


def _identity(parameter: JsonObject) -> tuple[str, str]:
    name, place = parameter.get("name"), parameter.get("in")
    if not (isinstance(name, str) and place in (*_PLACES, "body", "formData")):
        raise ValueError("a parameter has no `name`, or no valid `in`")
    return place, name.lower() if place == "header" else name


def _accept(node: JsonObject) -> str:
    """JSON where there is a choice. Descriptions are often wrong about this, so anything else will do too."""
    offered = [str(kind) for kind in node.get("produces") or ()]
    for status, answer in (node.get("responses") or {}).items():
        if str(status).startswith("2") and isinstance(answer, dict):
            offered += answer.get("content") or ()
    usable = [kind for kind in offered if kind.isascii() and kind.isprintable() and "*" not in kind]
    return f"{bodies.preferred(usable or ['application/json'])}, */*;q=0.5"


@dataclass(frozen=True, kw_only=True)
class _Writer:
    method: str
    template: str
    fixed: list[str]
    arguments: dict[str, Parameter]
    taken: set[str]
    body: bodies.Body | None
    accept: str

    def write(self, arguments: JsonObject) -> HttpRequest:
        in_path = {p.name: (p, arguments.get(name)) for name, p in self.arguments.items() if p.place == "path"}
        request = HttpRequest(self.method, parameters.path(self.template, in_path), list(self.fixed))
        request.headers["Accept"] = self.accept
        for name, parameter in self.arguments.items():
            if (value := arguments.get(name)) is None or parameter.place == "path":
                continue
            if parameter.place == "header":
                request.headers[parameter.name] = parameters.header(parameter, value)
            else:
                pairs = request.query if parameter.place == "query" else request.cookies
                pairs += parameters.pairs(parameter, value, self.taken)
        if self.body and "body" in arguments:
            request.headers["Content-Type"], request.body = self.body.write(arguments["body"])
        return request
