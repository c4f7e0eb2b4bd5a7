"""From a `ConfigDocument` to a pydantic model, with warnings and errors written for the file's author."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, JsonValue, ValidationError
from pydantic_core import ErrorDetails

from retinue.config.parsing.document import ConfigDocument, KeyPath, Unquoted, map_values
from retinue.config.parsing.normalize import HAS_ESCAPES, has_escapes
from retinue.config.parsing.variables import secrets_within
from retinue.core.errors import UsageError, suggest
from retinue.core.secrets import Masker
from retinue.core.text import mend

M = TypeVar("M", bound=BaseModel)

_BRANCHES = ("str", "constrained-str")
_SECTION = "must be a section of `key: value` lines, indented under it, with a space after each colon."
_PROBLEMS = {
    "missing": "is missing. Add it.",
    "model": _SECTION,
    "dict": _SECTION,
    "list": "must be a list, such as [one, two].",
    "string_type": "must be text. Put it in quotes.",
    "path": "must be a path.",
    "int": "must be a whole number, written in digits only.",
    "float": "must be a number, such as 30 or 0.5, without a unit.",
    "bool": "must be true or false.",
}


def validate(model: type[M], document: ConfigDocument, secrets: Iterable[str] = ()) -> M:
    data = _fit(document.data, model, (), document)
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors(include_url=False)[0]
    raise document.error(error["loc"], Masker([*secrets, *secrets_within(document.data)])(_explain(error)))


def same_key(key: object) -> str:
    """Normalise a key, so that `api_key`, `API-KEY` and `apiKey` are equal."""
    return re.sub("[-_ ]", "", str(key)).casefold()


def _explain(error: ErrorDetails) -> str:
    for start, problem in _PROBLEMS.items():
        if error["type"].startswith(start):
            return problem
    message = error["msg"].removeprefix("Value error, ").replace("Input should be", "must be").rstrip(".") + "."
    if error["type"] == "literal_error":
        message += suggest(str(error["input"])[:80], re.findall("'([^']*)'", message))
    return message


def _fit(value: Any, annotation: Any, path: KeyPath, document: ConfigDocument) -> Any:
    """Bring what a person wrote into the shape that `annotation` asks for, where there is one way to read it."""
    kind = _bare(annotation)
    value = value if kind is Path or not isinstance(value, str) else mend(value)
    origin, arguments = get_origin(kind), get_args(kind)
    if _is_model(kind) and (value is None or isinstance(value, Mapping)):
        return _fit_section(value or {}, kind, path, document)
    if origin is dict and isinstance(value, Mapping):
        return {mend(str(key)): _fit(child, arguments[1], (*path, key), document) for key, child in value.items()}
    if origin is list and isinstance(value, str) and not re.search(r"[\s,]", value):
        value = [value] if value else []
    if origin is list and isinstance(value, list):
        return [_fit(item, arguments[0], (*path, index), document) for index, item in enumerate(value)]
    if origin is Literal and isinstance(value, str):
        return next((choice for choice in arguments if same_key(choice) == same_key(value)), str(value))
    if kind is Any or kind is JsonValue:
        return mend(map_values(value, _typed))
    if isinstance(value, str) and has_escapes(value):
        document.warn(path, HAS_ESCAPES)
    if kind is str and value is None:
        return ""
    return str(value) if isinstance(value, str) else value


def _fit_section(
    section: Mapping[Any, Any], model: type[BaseModel], path: KeyPath, doc: ConfigDocument
) -> dict[str, Any]:
    names = {same_key(name): name for name in model.model_fields}
    names |= {same_key(alias): name for alias, name in getattr(model, "aliases", {}).items()}
    written: dict[str, str] = {}
    fitted = {}
    for key, value in section.items():
        name = names.get(same_key(key))
        if name is None:
            if str(key).startswith("x-"):  # the usual home of YAML anchors
                continue
            hint = suggest(str(key)[:80], model.model_fields)
            if model.model_config.get("extra") == "forbid":
                raise doc.error((*path, str(key)), f"unknown key.{hint}")
            doc.warn((*path, str(key)), f"unknown key, ignored.{hint}")
        elif name in written:
            raise doc.error((*path, key), f"means the same as {written[name]}. Keep one of the two.")
        else:
            written[name] = key
            if line := doc.lines.get((*path, key)):
                doc.lines[(*path, name)] = line
            if value is not None and not (isinstance(value, Unquoted) and not value):
                fitted[name] = _fit(value, model.model_fields[name].annotation, (*path, name), doc)
    return fitted


def _bare(annotation: Any) -> Any:
    """The type without `Annotated` and `| None`."""
    if get_origin(annotation) is Annotated:
        return _bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        kinds = [kind for kind in get_args(annotation) if kind is not NoneType]
        return _bare(kinds[0]) if len(kinds) == 1 else annotation
    return annotation


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _typed(value: Any) -> Any:
    """Turn an unquoted number or boolean into what it looks like, for a setting that takes any JSON."""
    if not isinstance(value, Unquoted):
        return value
    if value.lower() in ("true", "false"):
        return json.loads(value.lower())
    if re.fullmatch(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?", value):
        with suppress(ValueError):
            return int(value)
        return float(value)
    return str(value)


@contextmanager
def as_usage_error(prefix: str = "") -> Iterator[None]:
    """Raise `UsageError` in place of pydantic's error. `prefix` goes before each field's name."""
    try:
        yield
    except ValidationError as error:
        raise UsageError(problems_text(error, prefix)) from None


def problems_text(error: ValidationError, prefix: str = "") -> str:
    """Write pydantic's errors as sentences. `prefix` goes before each field's name."""
    return " ".join(f"{prefix}{field}: {why}." for field, why in field_problems(error.errors()))


def field_problems(errors: Any) -> list[tuple[str, str]]:
    """List pydantic's errors by field, without union branches' names or the input, which may be a secret."""
    found = []
    for error in errors:
        steps = [str(step)[:100] for step in error["loc"] if not _is_branch(step)]
        found.append((".".join(steps), error["msg"].removeprefix("Value error, ")))
    # Where a branch got further than another, the shallow complaint is only noise.
    fields = [field for field, _ in found[:200]]
    return [item for item in found[:200] if not any(other.startswith(f"{item[0]}.") for other in fields)][:20]


def _is_branch(step: object) -> bool:
    is_class = isinstance(step, str) and step[:1].isupper() and step.endswith(("Spec", "Part"))
    return is_class or (isinstance(step, str) and ("[" in step or step in _BRANCHES))
