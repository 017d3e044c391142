from __future__ import annotations

from typing import Protocol

from pyspark.sql import Column, DataFrame, SparkSession

from sluice._model import Model


class Backend(Protocol):
    """A way to reach the jar: the module `_classic` or `_connect`. Each adds it to the session where it is missing."""

    def call(self, model: Model, features: list[str | Column]) -> Column: ...

    def register(self, model: Model, session: SparkSession, name: str) -> None: ...

    def score(self, model: Model, df: DataFrame, features: list[str | Column], output: str) -> DataFrame: ...

    def answer_about(self, model: Model, session: SparkSession, method: str) -> str: ...

    def answer(self, model: Model, df: DataFrame, features: list[str | Column], method: str) -> str: ...
