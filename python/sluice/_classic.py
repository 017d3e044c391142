"""Reaches the jar through Py4J."""

from __future__ import annotations

import threading
import weakref
from typing import TYPE_CHECKING, Any

from pyspark.sql import Column, DataFrame, SparkSession

from sluice._errors import SluiceError
from sluice._jars import jar_for

if TYPE_CHECKING:
    from sluice._scorer import Scorer

_PROOF = "sluice/internal/PythonBridge.class"
_lock = threading.Lock()
_given_the_jar: weakref.WeakSet[SparkSession] = weakref.WeakSet()
_adds_the_jar = False


def call(scorer: Scorer, features: list[str | Column]) -> Column:
    session = running_session()
    return Column(package(session).internal.PythonBridge.call(to_java(scorer, session), _java_features(features)))


def register(scorer: Scorer, session: SparkSession, name: str) -> None:
    package(session).sql.Scoring.register(session._jsparkSession, to_java(scorer, session), name)


def score(scorer: Scorer, df: DataFrame, features: list[str | Column], output: str) -> DataFrame:
    session = df.sparkSession
    bridge = package(session).internal.PythonBridge
    return DataFrame(bridge.score(df._jdf, to_java(scorer, session), _java_features(features), output), session)


def answer(scorer: Scorer, df: DataFrame, features: list[str | Column], method: str) -> str:
    bridge = package(df.sparkSession).internal.PythonBridge
    return str(bridge.answer(method, df._jdf, to_java(scorer, df.sparkSession), _java_features(features)))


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


def to_java(scorer: Scorer, session: SparkSession) -> Any:
    bridge = package(session).internal.PythonBridge
    made = bridge.scorer(scorer._urls)
    for key, value in scorer._options.items():
        made = bridge.withOption(made, key, value)
    return made


def _java_features(features: list[str | Column]) -> list[Any]:
    return [each if isinstance(each, str) else each._jc for each in features]
