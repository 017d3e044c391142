"""The long way: Spark encodes the customers, and a remote logistic regression scores the vectors."""

from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.sql import DataFrame
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from churn.customers import CATEGORIES, NUMBERS
from launch import serve
from sluice import Scorer
from sluice.ml import ScoreTransformer


@contextmanager
def served_pipeline(customers: DataFrame) -> Iterator[PipelineModel]:
    """Trains and serves the model, and gives a pipeline that adds the column `churn_risk`."""
    codes = [f"{name}_code" for name in CATEGORIES]
    indexer = StringIndexer(inputCols=list(CATEGORIES), outputCols=codes, stringOrderType="alphabetAsc")
    encoding = Pipeline(stages=[indexer, VectorAssembler(inputCols=codes + NUMBERS, outputCol="features")]).fit(
        customers
    )

    # The model must learn from the very codes that it will be sent: others would get status 200 and wrong scores.
    rows = encoding.transform(customers).select("features", "Churn").collect()
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model.fit([row.features.toArray() for row in rows], [row.Churn.lower() == "yes" for row in rows])

    with serve(model) as url:
        yield PipelineModel([*encoding.stages, ScoreTransformer(scorer=Scorer(url), outputCol="churn_risk")])
