"""Python's values as the texts that options are."""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import Any

from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from sluice._model import Model
from sluice._names import CURES, NAMES

# What stands before an option of a fallback or a deployment.
_OWNER = re.compile(r"^(fallback\.)*(deployment\.[^.]+\.)?")


def check_name(key: str) -> None:
    """The jar checks the value, but only once a session needs the scorer."""
    name = key.strip()
    own = _OWNER.sub("", name.lower())
    is_known = any(own.startswith(each) if each.endswith(".") else own == each for each in map(str.lower, NAMES))
    if is_known or (own == "url" and own != name.lower()):
        return
    spelled = {_plain_name(each): each + "NAME" * each.endswith(".") for each in NAMES}
    cures = [cure for brought, cure in CURES.items() if _plain_name(own) in brought.split()]
    close = [spelled[each] for each in difflib.get_close_matches(_plain_name(own), spelled, cutoff=0.8)]
    cures += [f"Did you mean '{each}'?" for each in close + [each for each in NAMES if each.startswith(f"{own}.")]]
    owner = name[: len(name) - len(own)].rstrip(".")
    place = f" Do that within '{owner}'." if owner and cures else ""
    raise ValueError(f"Unknown option '{name}'. {cures[0] if cures else 'help(sluice.Scorer) lists them all.'}{place}")


def replaces(key: str, name: str) -> bool:
    """A key that is left of an earlier fallback would go to the new one's host."""
    key, name = key.lower(), name.lower()
    is_whole = _OWNER.sub("", f"{key}.") in ("", "deployment.")
    return name == key or (is_whole and name.startswith(f"{key}."))


def _plain_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def as_text(key: str, value: object) -> dict[str, str]:
    if value is None:
        return {}
    own = _OWNER.sub("", key.lower())
    if not _OWNER.sub("", f"{key.lower()}.") and isinstance(model := getattr(value, "_model", None), Model):
        return as_text(key, {"url": model.urls, **model.options})
    if own.startswith("oauthparam.") and isinstance(value, (Mapping, list)):
        # Such as authorization_details, which is JSON.
        return {key: json.dumps(value, default=_plain)}
    if isinstance(value, Mapping):
        if own == "params":
            return {key: json.dumps(dict(value), default=_plain)}
        return {name: text for member, item in value.items() for name, text in as_text(f"{key}.{member}", item).items()}
    if own == "labels" and isinstance(value, Collection) and not isinstance(value, (str, bytes)):
        # A label may hold a comma.
        return {key: json.dumps(_items(value))}
    return {key: _value_text(value, "." if own == "replypath" else ",")}


def _items(values: Collection[object]) -> list[str]:
    items = [str(item) for item in values]
    return sorted(items) if isinstance(values, (set, frozenset)) else items


def _value_text(value: object, separator: str) -> str:
    if isinstance(value, DataType):
        return _ddl(value)
    if isinstance(value, timedelta):
        return f"{value / timedelta(milliseconds=1):.3f}".removesuffix(".000") + "ms"
    if isinstance(value, Collection) and not isinstance(value, (str, bytes)):
        return separator.join(_items(value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _ddl(data_type: DataType) -> str:
    """`simpleString` does not quote a name such as `class label`, and `toDDL` needs a session."""
    if isinstance(data_type, StructType):
        return f"struct<{','.join(_member_ddl(field) for field in data_type)}>"
    if isinstance(data_type, ArrayType):
        return f"array<{_ddl(data_type.elementType)}>"
    if isinstance(data_type, MapType):
        return f"map<{_ddl(data_type.keyType)},{_ddl(data_type.valueType)}>"
    return data_type.simpleString()


def _member_ddl(field: StructField) -> str:
    text = f"`{field.name.replace('`', '``')}`:{_ddl(field.dataType)}{'' if field.nullable else ' NOT NULL'}"
    comment = str(field.metadata.get("comment", "")).replace("\\", "\\\\").replace("'", "\\'")
    return f"{text} COMMENT '{comment}'" if comment else text


def _plain(value: Any) -> object:
    """NumPy's numbers and arrays, for JSON."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"params holds a {type(value).__name__}, which JSON lacks. Give a string or a number.")
    return value.tolist()
