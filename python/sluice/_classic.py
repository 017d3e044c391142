"""Reaches the jar through Py4J."""

from __future__ import annotations

import functools
import threading
import weakref
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession

from sluice import _progress
from sluice._errors import SluiceError
from sluice._jars import jar_for
from sluice._model import Model

_PROOF = "sluice/internal/api/PythonRequest.class"
_lock = threading.Lock()
_given_the_jar: weakref.WeakSet[SparkSession] = weakref.WeakSet()
_adds_the_jar = False


def call(model: Model, features: list[str | Column]) -> Column:
    session = running_session()
    _show_progress(model, session)
    return Column(_request(model, session).call(_java_features(features)))


def register(model: Model, session: SparkSession, name: str) -> None:
    _show_progress(model, session)
    _request(model, session, method="register", name=name).answerIn(session._jsparkSession)


def score(model: Model, df: DataFrame, features: list[str | Column], output: str) -> DataFrame:
    _show_progress(model, df.sparkSession)
    request = _request(model, df.sparkSession, outputCol=output)
    return DataFrame(request.score(request.input(df._jdf, _java_features(features))), df.sparkSession)


def answer(model: Model, df: DataFrame, features: list[str | Column], method: str) -> str:
    _show_progress(model, df.sparkSession)
    request = _request(model, df.sparkSession, method=method)
    return str(request.answerFor(request.input(df._jdf, _java_features(features))))


def answer_about(model: Model, session: SparkSession, method: str) -> str:
    return str(_request(model, session, method=method).answerIn(session._jsparkSession))


def running_session() -> SparkSession:
    session = SparkSession._instantiatedSession
    if session is None:
        raise SluiceError("Sluice needs a running SparkSession. Start one first.", "load")
    return session


def package(session: SparkSession) -> Any:
    """The JVM's package `sluice`, for use on this thread."""
    global _adds_the_jar  # noqa: PLW0603
    jvm: Any = session._jvm
    loader = session._jsparkSession.sharedState().jarClassLoader()
    with _lock:
        # Once it was added, a later application's driver inherits it, but not that application's executors.
        _adds_the_jar = _adds_the_jar or loader.getParent().getResource(_PROOF) is None
        if _adds_the_jar and session not in _given_the_jar:
            session._jsparkSession.sessionState().resourceLoader().addJar(jar_for(session.version).as_uri())
            _given_the_jar.add(session)
    if _adds_the_jar:
        # Py4J and Spark look for classes there, and each Python thread has a JVM thread of its own.
        jvm.Thread.currentThread().setContextClassLoader(loader)
    return jvm.sluice


def to_java(model: Model, session: SparkSession) -> Any:
    return _request(model, session).scorer()


def _request(model: Model, session: SparkSession, **members: object) -> Any:
    return package(session).internal.api.PythonRequest(model.request(**members))


def _show_progress(model: Model, session: SparkSession) -> None:
    if _progress.is_wanted(model):
        _progress.show_in_notebook(model, functools.partial(answer_about, model, session))


def _java_features(features: list[str | Column]) -> list[Any]:
    return [each if isinstance(each, str) else each._jc for each in features]
