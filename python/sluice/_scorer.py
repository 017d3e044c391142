from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import ArrayType, DataType, MapType, StructField, StructType

from sluice import _jvm


class Scorer:
    """A model behind HTTP, and how to call it. Immutable, with nothing to close.

    Args:
        url: the model's URL, or a list of them for several instances of one model.
        options: as in Sluice's manual, such as `outputIndex=1` or `onError="keep"`. A list stands for its items
            between commas, and a dict for a family: `header={"X-Team": "risk"}`. `params` takes a dict of constants.
            A Spark type and a `timedelta` stand for themselves. Options are checked when the scorer is first used.
    """

    __module__ = "sluice"

    def __init__(self, url: str | Sequence[str], **options: object) -> None:
        self._urls = _names(url, "url")
        self._options: dict[str, str] = {}
        for key, value in options.items():
            self._options |= _as_text(key, value)

    def option(self, key: str, value: object) -> Scorer:
        """A copy with one more option."""
        others = {name: text for name, text in self._options.items() if name.lower() != key.lower()}
        return Scorer(self._urls, **(others | _as_text(key, value)))

    def score(self, df: DataFrame, features: str | Sequence[str], outputCol: str = "score") -> DataFrame:
        """Every column and row of a batch or streaming DataFrame, in order, with the model's answer appended.

        It is lazy, like any transformation: the action that fails to score a row raises `SluiceError`.

        Args:
            features: column names, in the order that the model expects; or one array or vector column.
            outputCol: the new column. With `onError="keep"`, `<outputCol>_error` follows it.

        Raises:
            ValueError: an option is wrong, or the protocol cannot carry a feature.
        """
        session = _session_of(df)
        scoring = _jvm.package(session).sql.Scoring
        with _jvm.mistakes_as_value_errors():
            scored = scoring.score(df._jdf, self._to_java(session), _names(features, "features"), outputCol)
        return DataFrame(scored, session)

    def check(self, df: DataFrame, features: str | Sequence[str]) -> None:
        """Scores the first few rows now, and prints the protocol, the model's inputs and outputs, and the scores.

        Raises:
            SluiceError: with the mismatch, if they cannot be scored.
        """
        session = _session_of(df)
        scoring = _jvm.package(session).sql.Scoring
        with _jvm.mistakes_as_value_errors():
            print(scoring.checkReport(df._jdf, self._to_java(session), _names(features, "features")))

    def estimate(self, df: DataFrame, features: str | Sequence[str]) -> dict[str, int]:
        """Reads the table, scores up to 100 of its rows now, and tells what scoring all of it would take.

        Returns:
            `rows`, `requests`, `inputTokens`, `outputTokens`, and `tokens`, which is the sum of those two.

        Raises:
            SluiceError: none of those rows could be scored.
        """
        session = _session_of(df)
        scoring = _jvm.package(session).sql.Scoring
        with _jvm.mistakes_as_value_errors():
            found = scoring.estimate(df._jdf, self._to_java(session), _names(features, "features"))
        return {name: getattr(found, name)() for name in ("rows", "requests", "inputTokens", "outputTokens", "tokens")}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scorer) and (self._urls, self._options) == (other._urls, other._options)

    def __hash__(self) -> int:
        return hash((tuple(self._urls), frozenset(self._options.items())))

    def __repr__(self) -> str:
        # A query, a user name or an option's value may be a secret.
        urls = [url.partition("?")[0].rpartition("@")[2] for url in self._urls]
        return f"Scorer({', '.join(urls + [f'{key}=...' for key in self._options])})"

    def _to_java(self, session: SparkSession | None) -> Any:
        bridge = _jvm.package(session).internal.PythonBridge
        with _jvm.mistakes_as_value_errors():
            scorer = bridge.scorer(self._urls)
            for key, value in self._options.items():
                scorer = bridge.withOption(scorer, key, value)
        return scorer

    @staticmethod
    def _from_java(scorer: Any, session: SparkSession | None) -> Scorer:
        bridge = _jvm.package(session).internal.PythonBridge
        return Scorer(list(bridge.urls(scorer)), **dict(bridge.options(scorer)))


def _session_of(df: DataFrame) -> SparkSession:
    if not hasattr(type(df), "sparkSession"):
        raise TypeError(f"Sluice scores a Spark DataFrame, and this is a {type(df).__module__}.{type(df).__name__}.")
    return df.sparkSession


def _names(given: str | Sequence[str], argument: str) -> list[str]:
    names = list(given) if hasattr(type(given), "__len__") and not isinstance(given, str) else [given]
    if not names or not all(isinstance(name, str) for name in names):
        raise TypeError(f"{argument} must be a string, or a list of at least one string.")
    return [str(name) for name in names]


def _as_text(key: str, value: object) -> dict[str, str]:
    if value is None:
        return {}
    if isinstance(value, Mapping):
        if key.lower() == "params":
            return {key: json.dumps(dict(value), default=_plain)}
        return {
            name: text for member, item in value.items() for name, text in _as_text(f"{key}.{member}", item).items()
        }
    if key.lower() == "labels" and isinstance(value, Collection) and not isinstance(value, (str, bytes)):
        # A label may hold a comma.
        return {key: json.dumps(_items(value))}
    return {key: _value_text(value)}


def _items(values: Collection[object]) -> list[str]:
    items = [str(item) for item in values]
    return sorted(items) if isinstance(values, (set, frozenset)) else items


def _value_text(value: object) -> str:
    if isinstance(value, DataType):
        return _ddl(value)
    if isinstance(value, timedelta):
        return f"{value / timedelta(milliseconds=1):.3f}".removesuffix(".000") + "ms"
    if isinstance(value, Collection) and not isinstance(value, (str, bytes)):
        return ",".join(_items(value))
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
