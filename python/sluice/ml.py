"""Sluice as a stage of a Spark ML pipeline."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from pyspark.ml.param import Param, Params
from pyspark.ml.param.shared import HasInputCols, HasOutputCol
from pyspark.ml.util import JavaMLReadable, JavaMLReader, JavaMLWritable, JavaMLWriter
from pyspark.ml.wrapper import JavaTransformer
from pyspark.sql import DataFrame
from pyspark.sql.utils import is_remote

from sluice import _classic
from sluice._errors import SluiceError, mistakes_as_value_errors
from sluice._scorer import Scorer

__all__ = ["ScoreTransformer"]


class ScoreTransformer(JavaTransformer, HasInputCols, HasOutputCol, JavaMLReadable["ScoreTransformer"], JavaMLWritable):
    """Does what `Scorer.score` does. A pipeline that holds it loads in Scala too, and the other way round.

    Args:
        scorer: the model, and how to call it.
        inputCols: the features, in the model's order; `["features"]` by default.
        outputCol: the column for the score; `"score"` by default.
    """

    scorer: Param[Scorer] = Param(Params._dummy(), "scorer", "the model, and how to call it")

    def __init__(
        self, *, scorer: Scorer | None = None, inputCols: Sequence[str] | None = None, outputCol: str | None = None
    ) -> None:
        super().__init__()
        self._setDefault(inputCols=["features"], outputCol="score")
        given = {"scorer": scorer, "inputCols": inputCols, "outputCol": outputCol}
        self._set(**{name: value for name, value in given.items() if value is not None})

    def getScorer(self) -> Scorer:
        """The model, and how to call it."""
        if not self.isSet(self.scorer):
            raise ValueError(f"The stage {self.uid} has no model. Call setScorer.")
        return self.getOrDefault(self.scorer)

    def setScorer(self, value: Scorer) -> ScoreTransformer:
        """Sets the model."""
        return self._set(scorer=value)

    def setInputCols(self, value: Sequence[str]) -> ScoreTransformer:
        """Sets the features."""
        return self._set(inputCols=value)

    def setOutputCol(self, value: str) -> ScoreTransformer:
        """Sets the column for the score."""
        return self._set(outputCol=value)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.getScorer().score(dataset, self.getInputCols(), self.getOutputCol())

    def write(self) -> JavaMLWriter:
        """A writer, in a classic session."""
        _package()
        return super().write()

    @classmethod
    def read(cls) -> JavaMLReader[ScoreTransformer]:
        """A reader, in a classic session."""
        _package()
        return super().read()

    # PySpark would pickle the scorer on its way to the JVM and back.

    def _transfer_params_to_java(self) -> None:
        stage = self._java_obj = self._java_obj or _package().ml.ScoreTransformer(self.uid)
        stage.set(self._make_java_param_pair(self.inputCols, self.getInputCols()))
        stage.setOutputCol(self.getOutputCol())
        # A loaded scorer is not checked again, since it may hold a value that only an earlier release took.
        if self.isSet(self.scorer) and self.getScorer() != _scorer_of(stage):
            with mistakes_as_value_errors():
                stage.setScorer(_classic.to_java(self.getScorer()._model, _classic.running_session()))

    def _transfer_params_from_java(self) -> None:
        stage = self._java_obj
        assert stage is not None
        self._set(inputCols=list(stage.getInputCols()), outputCol=stage.getOutputCol())
        if (scorer := _scorer_of(stage)) is not None:
            self._set(scorer=scorer)


def _scorer_of(stage: Any) -> Scorer | None:
    if not stage.isSet(stage.scorer()):
        return None
    described = json.loads(_package().internal.api.PythonRequest.describe(stage.getScorer()))
    return Scorer(described["urls"], **described["options"])


def _package() -> Any:
    if is_remote():
        raise SluiceError(
            "Spark Connect saves and loads only Spark's own stages. Use a classic session for that, or save the "
            "pipeline without ScoreTransformer and call Scorer.score on its result.",
            "load",
        )
    return _classic.package(_classic.running_session())


_load = JavaMLReader.load


def _load_with_the_jar(self: JavaMLReader[Any], path: str) -> Any:
    """The JVM loads a whole pipeline before Python sees any of its stages."""
    _package()
    return _load(self, path)


setattr(JavaMLReader, "load", _load_with_the_jar)  # noqa: B010
