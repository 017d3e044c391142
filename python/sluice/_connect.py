"""Reaches the jar on a Spark Connect server, through the data source `sluice` and the functions that it defines."""

from __future__ import annotations

import json
import threading
import uuid
import weakref
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.connect.column import Column as ConnectColumn
from pyspark.sql.connect.expressions import CallFunction
from pyspark.sql.connect.plan import DataSource

from sluice import _progress
from sluice._errors import mistakes_as_value_errors
from sluice._jars import jar_for
from sluice._model import Model

_lock = threading.Lock()
_defined: weakref.WeakKeyDictionary[Any, dict[tuple[Model, str | None], str]] = weakref.WeakKeyDictionary()


class _Call(CallFunction):
    """Defines its function in whichever session it is sent to, since a Column belongs to none."""

    def __init__(self, model: Model, features: list[str | Column], output: str | None) -> None:
        columns: list[Any] = [F.col(each) if isinstance(each, str) else each for each in features]
        # The server analyses a plan anew for each action, and knows by this that a cache must give it the same rows.
        columns.append(F.lit(uuid.uuid4().hex).alias("_sluice_frame"))
        super().__init__("score", [column._expr for column in columns])
        self._key = (model, output)

    def to_plan(self, session: Any) -> Any:
        with _lock, mistakes_as_value_errors():
            names = _defined.setdefault(session, {})
            if self._key not in names:
                model, output = self._key
                name = f"sluice_{uuid.uuid4().hex}"
                _send(session, model, method="define", name=name, outputCol=output)
                names[self._key] = name
                _show_progress(model, session)
        plan = super().to_plan(session)
        plan.call_function.function_name = names[self._key]
        return plan


def call(model: Model, features: list[str | Column], output: str | None = None) -> Column:
    return ConnectColumn(_Call(model, features, output))


def register(model: Model, session: SparkSession, name: str) -> None:
    with _lock:
        _send(session.client, model, method="register", name=name)
        _show_progress(model, session.client)


def score(model: Model, df: DataFrame, features: list[str | Column], output: str) -> DataFrame:
    scored = df.select("*", call(model, features, output))
    own = df.columns
    # The server is shown a call's features, but not the table that it adds to.
    _send(df.sparkSession.client, model, method="refuseTaken", columns=own, added=scored.columns[len(own) :])
    return scored


def answer(model: Model, df: DataFrame, features: list[str | Column], method: str) -> str:
    session, view = df.sparkSession, f"sluice_{uuid.uuid4().hex}"
    # Dropping a view drops any cache of an equal plan, which the constant rules out.
    df.select(call(model, features).alias("score"), F.lit(view).alias("view")).createTempView(view)
    try:
        # This plan is executed, so it leaves the model to the view.
        request = json.dumps({"method": method, "view": view})
        return str(session.read.format("sluice").option("_request", request).load().collect()[0][0])
    finally:
        session.catalog.dropTempView(view)


def answer_about(model: Model, session: SparkSession, method: str) -> str:
    return _send(session.client, model, method=method)


def _show_progress(model: Model, client: Any) -> None:
    if _progress.is_wanted(model):
        own = weakref.proxy(client)
        _progress.show_during_queries(client, model, lambda method: _send(own, model, method=method))


def _send(client: Any, model: Model, **members: object) -> str:
    """The plan is only analysed: a server shows the plans that it executes, and this one may hold a credential."""
    plan = DataSource("sluice", options={"_request": model.request(**members)}).to_proto(client)
    try:
        schema = client.schema(plan)
    except PySparkException as error:
        if "DATA_SOURCE_NOT_FOUND" not in str(error):
            raise
        jar = jar_for(client._analyze(method="spark_version").spark_version)
        client.add_artifacts(str(jar), pyfile=False, archive=False, file=False)
        schema = client.schema(plan)
    return str(schema[0].metadata["comment"])
