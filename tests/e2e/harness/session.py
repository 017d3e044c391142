"""A PySpark session in the test's own process."""

import contextlib
import shutil
from pathlib import Path

import pytest

from harness import ROOT
from harness.jvm import SETTINGS


@contextlib.contextmanager
def local_session(directory: Path, master="local[2]", settings=None, env=None):
    """It lacks the jar, and runs in `directory`, beside the package as the wheel lays it out."""
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    shutil.copytree(ROOT / "python/sluice", directory / "site/sluice")
    shutil.copytree(ROOT / "dist", directory / "site/sluice/jars")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(directory / "site")
        patch.chdir(directory)
        for name, value in (env or {}).items():
            patch.setenv(name, value)
        session = SparkSession.builder.master(master).config(map=SETTINGS | (settings or {})).getOrCreate()
        try:
            yield session
        finally:
            session.stop()
            SparkContext._gateway.shutdown()
            SparkContext._gateway.proc.stdin.close()
            SparkContext._gateway.proc.wait(60)
            SparkContext._gateway = SparkContext._jvm = None
