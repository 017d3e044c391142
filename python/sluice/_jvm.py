"""Finds Sluice in the session's JVM, and turns what it throws into Python errors."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyspark
from pyspark.errors import IllegalArgumentException
from pyspark.sql import SparkSession

from sluice._errors import SluiceError


def package(session: SparkSession | None) -> Any:
    """The JVM's package `sluice`."""
    if session is None:
        raise SluiceError("Sluice needs a running SparkSession. Start one first.", "load")
    if not isinstance(session, SparkSession):
        raise SluiceError(
            "Sluice cannot run through Spark Connect. Use a classic session: spark-submit, or a builder without "
            "remote() and SPARK_REMOTE.",
            "load",
        )
    from py4j.java_gateway import JavaClass  # absent from an installation for Spark Connect alone

    found = getattr(session._jvm, "sluice")  # noqa: B009
    if not isinstance(found.internal.PythonBridge, JavaClass):
        raise SluiceError(
            "Sluice's jar is not in this session. Start Python anew and, before any session, use "
            'SparkSession.builder.config("spark.jars", sluice.jar_path()); or give that jar to spark-submit --jars.',
            "load",
        )
    _translate_failed_jobs()
    return found


@contextmanager
def mistakes_as_value_errors() -> Iterator[None]:
    try:
        yield
    except IllegalArgumentException as error:
        raise ValueError(str(error).partition("\n\nJVM stacktrace")[0]) from None


@functools.cache
def _translate_failed_jobs() -> None:
    """Scoring fails inside some later action, where only PySpark's own translator sees it."""
    from pyspark.errors.exceptions import captured

    translate = captured.convert_exception

    def translate_ours_too(failure: Any) -> Any:
        translated = translate(failure)
        bridge = getattr(pyspark.SparkContext._jvm, "sluice").internal.PythonBridge  # noqa: B009
        cause = bridge.causeOf(failure) if isinstance(translated, captured.UnknownException) else None
        if cause is None:
            return translated
        return SluiceError(cause.getMessage(), cause.kind(), bridge.statusOf(cause) or None)

    setattr(captured, "convert_exception", translate_ours_too)  # noqa: B010
