from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, Union

from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.utils import is_remote

from sluice import _classic
from sluice._backend import Backend
from sluice._errors import mistakes_as_value_errors, translate_failed_jobs
from sluice._keywords import Keywords
from sluice._model import Model
from sluice._options import as_text, check_name, replaces

Features = Union[str, Column, Sequence[Union[str, Column]]]


class Scorer(Keywords):
    """A model behind HTTP, and how to call it. Immutable, with nothing to close."""

    __module__ = "sluice"

    def _configure(self, url: str | Sequence[str], options: dict[str, object]) -> None:
        self._urls = _listed(url)
        if not self._urls or not all(isinstance(each, str) for each in self._urls):
            raise TypeError("url must be a string, or a list of at least one string.")
        self._urls = [str(each) for each in self._urls]
        self._options: dict[str, str] = {}
        for key, value in options.items():
            self._options |= as_text(key, value)
        for key in self._options:
            check_name(key)

    def option(self, key: str, value: object) -> Scorer:
        """A copy with one more option. A whole fallback or deployment replaces all that the earlier one had."""
        others = {name: text for name, text in self._options.items() if not replaces(key, name)}
        options: dict[str, Any] = others | as_text(key, value)
        return Scorer(self._urls, **options)

    def __call__(self, *features: str | Column, **named: str | Column) -> Column:
        """The model's answer as a Column. Under a condition, only the rows that meet it are sent.

        With `onError="keep"` or `details=True`, it is a struct of `value`, and `error` or `details` or both.

        Args:
            features: column names or Columns, in the order that the model expects.
            named: more of them, each sent under its keyword.
        """
        renamed = [(functions.col(each) if isinstance(each, str) else each).alias(name) for name, each in named.items()]
        with mistakes_as_value_errors():
            return _backend(is_remote()).call(self._model, _features([*features, *renamed]))

    def register(self, name: str, session: SparkSession | None = None) -> None:
        """Makes it a SQL function and a table function of the session, which by default is the active one."""
        session = session or SparkSession.active()
        with mistakes_as_value_errors():
            _backend(_is_connect(session)).register(self._model, session, name)

    def score(self, df: DataFrame, features: Features, outputCol: str = "score") -> DataFrame:
        """Every column and row of a batch or streaming DataFrame, in order, with the model's answer appended.

        It is lazy, like any transformation: the action that fails to score a row raises `SluiceError`.

        Args:
            features: column names or Columns, in the order that the model expects; or one array or vector column.
            outputCol: the new column. With `onError="keep"`, `<outputCol>_error` follows it.

        Raises:
            ValueError: an option is wrong, or the protocol cannot carry a feature.
        """
        with mistakes_as_value_errors():
            return _backend_of(df).score(self._model, df, _features(features), outputCol)

    def check(self, df: DataFrame, features: Features) -> None:
        """Scores the first few rows now, and prints what is known of the model, its reply and the scores.

        Raises:
            SluiceError: with the mismatch, if they cannot be scored.
        """
        print(self._answer("check", df, features))

    def preview(self, df: DataFrame, features: Features) -> str:
        """The request for the first few rows, as a `curl` command with its credentials masked. No row is sent."""
        return _Command(self._answer("preview", df, features))

    def stats(self, session: SparkSession | None = None) -> dict[str, Any]:
        """What this scorer, and any that equals it, has done in the session's application.

        Returns:
            `rows`, `cachedRows`, `failedRows`, `requests`, `inputTokens`, `outputTokens`, `cachedInputTokens`,
            `reasoningTokens`, `cost`, which is 0 without `price`, and `statuses`, which has the number of replies with
            each HTTP status.
        """
        found: dict[str, Any] = json.loads(self._answer_about("stats", session))
        return found | {"statuses": {int(status): count for status, count in found["statuses"].items()}}

    def estimate(self, df: DataFrame, features: Features) -> dict[str, Any]:
        """Reads the table, scores up to 100 of its rows now, and tells what scoring all of it would take.

        With a cache, it counts each input that has no answer once, and stores the answers that it gets.

        Returns:
            `rows`, `requests`, `inputTokens`, `outputTokens`, `tokens`, which is the sum of those two,
            `cachedInputTokens`, `reasoningTokens`, and `cost`, which is 0 without `price`.

        Raises:
            SluiceError: none of those rows could be scored.
        """
        found: dict[str, Any] = json.loads(self._answer("estimate", df, features))
        return found

    def forget(self, df: DataFrame, features: Features) -> int:
        """Erases this scorer's answers to these rows from every file of its cache, and returns how many it had."""
        return int(self._answer("forget", df, features))

    def submit(self, df: DataFrame, features: Features) -> int:
        """With `batchApi`, submits each input that has no answer and is in no batch, and returns how many those were.

        It returns once the provider has queued them all. A later `score`, in any application, collects the answers.

        Raises:
            SluiceError: the budget does not hold them, or the provider refuses them.
        """
        return int(self._answer("submit", df, features))

    def batches(self, session: SparkSession | None = None) -> list[dict[str, Any]]:
        """This scorer's batches that have not been collected, the oldest first, as the provider shows them now.

        Returns:
            For each, the provider's `id` and `status`, `hasEnded`, `rows`, `finishedRows`, `submittedAt` in ISO 8601,
            and the `folder` in which the cache records it.
        """
        found: list[dict[str, Any]] = json.loads(self._answer_about("batches", session))
        return found

    def cancelBatches(self, session: SparkSession | None = None) -> int:
        """Cancels this scorer's batches that have not ended, and returns how many. Their finished rows are not lost."""
        return int(self._answer_about("cancelBatches", session))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scorer) and self._model == other._model

    def __hash__(self) -> int:
        return hash(self._model)

    def __repr__(self) -> str:
        # The jar has the rule for what looks like a secret, so this shows nothing that might be one.
        urls = [_origin(url) for url in self._urls]
        return f"Scorer({', '.join(urls + [f'{key}=...' for key in self._options])})"

    @property
    def _model(self) -> Model:
        return Model(tuple(self._urls), self._options)

    def _answer(self, method: str, df: DataFrame, features: Features) -> str:
        with mistakes_as_value_errors():
            return _backend_of(df).answer(self._model, df, _features(features), method)

    def _answer_about(self, method: str, session: SparkSession | None) -> str:
        session = session or SparkSession.active()
        with mistakes_as_value_errors():
            return _backend(_is_connect(session)).answer_about(self._model, session, method)


class _Command(str):
    """A prompt or a notebook shows it without quotes and escapes, so that it can be pasted."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)


def _origin(url: str) -> str:
    found = re.fullmatch(r"\s*(\w+://)([\w.:\[\]-]*)(.*)", url, re.DOTALL)
    # A user name and a password would stand where the host does.
    if found is None or "@" in url:
        return "..."
    return found[1] + found[2] + ("/..." if found[3].strip("/") else "")


def _is_connect(value: object) -> bool:
    return type(value).__module__.startswith("pyspark.sql.connect.")


def _backend(is_connect: bool) -> Backend:
    if not is_connect:
        return _classic
    from sluice import _connect  # it needs gRPC

    translate_failed_jobs()
    return _connect


def _backend_of(df: DataFrame) -> Backend:
    if not hasattr(type(df), "sparkSession"):
        raise TypeError(f"Sluice scores a Spark DataFrame, and this is a {type(df).__module__}.{type(df).__name__}.")
    return _backend(_is_connect(df))


def _listed(given: Any) -> list[Any]:
    return list(given) if hasattr(type(given), "__len__") and not isinstance(given, str) else [given]


def _features(given: Features) -> list[str | Column]:
    features = _listed(given)
    if not features or not all(isinstance(each, (str, Column)) or _is_connect(each) for each in features):
        raise TypeError("features must be a string or a Column, or a list of at least one of them.")
    for star in (each for each in features if isinstance(each, str) and each.endswith("*")):
        raise ValueError(f"'{star}' is not one column. Name each feature.")
    return [str(each) if isinstance(each, str) else each for each in features]
