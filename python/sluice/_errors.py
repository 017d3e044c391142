from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.errors import AnalysisException, IllegalArgumentException, StreamingQueryException
from pyspark.errors.exceptions import captured

# How the JVM's exception prints itself. Spark quotes that, even where it cannot pass on the exception.
_FAILURE = re.compile(r"sluice\.SluiceException: (.*?) \[kind: ([\w-]+)(?:, status: (\d+))?]", re.DOTALL)
_REFUSED_CALL = "Cannot call score: "


class SluiceError(RuntimeError):
    """Scoring failed, or cannot start.

    Attributes:
        kind: the class of failure, such as `timeout` or `rejected`.
        status: the last HTTP status, if there was one.
    """

    __module__ = "sluice"

    def __init__(self, message: str, kind: str = "internal", status: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status


@contextmanager
def mistakes_as_value_errors() -> Iterator[None]:
    try:
        yield
    except (IllegalArgumentException, AnalysisException) as error:
        message = str(error).partition("\n\nJVM stacktrace")[0]
        if isinstance(error, AnalysisException) and not message.startswith(_REFUSED_CALL):
            raise
        raise ValueError(message.removeprefix(_REFUSED_CALL)) from None


def translate_failed_jobs() -> None:
    """Scoring fails inside some later action, where only PySpark's own translators see it."""
    _wrap_translator(captured.__name__, _classic_text)
    if "pyspark.sql.connect.client.core" in sys.modules:
        _wrap_translator("pyspark.sql.connect.client.core", _connect_text)


def _classic_text(failure: Any) -> str:
    return str(sys.modules["pyspark"].SparkContext._jvm.org.apache.spark.util.Utils.exceptionString(failure))


def _connect_text(info: Any, message: str, details: Any = None, *_: Any) -> str:
    causes = [error.message for error in details.errors] if details else []
    return "\n".join([*causes, message, info.metadata.get("stackTrace", "")])


@functools.cache
def _wrap_translator(module: str, text_of: Callable[..., str]) -> None:
    translate = sys.modules[module].convert_exception

    def translate_ours_too(*args: Any, **kwargs: Any) -> Any:
        translated = translate(*args, **kwargs)
        found = None if isinstance(translated, StreamingQueryException) else _FAILURE.search(text_of(*args))
        return SluiceError(found[1], found[2], int(found[3]) if found[3] else None) if found else translated

    setattr(sys.modules[module], "convert_exception", translate_ours_too)  # noqa: B010
