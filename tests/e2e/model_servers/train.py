"""Trains the models into the working directory, and writes each table with the model's own predictions beside it.

Naive Bayes has no matrix product, so its result is the same to the last bit in a batch of any size, and it changes
with the last bit of any feature.
"""

import json
from pathlib import Path

import joblib
import mlflow
import numpy as np
import pandas as pd
from mlflow.models import ModelSignature, infer_signature
from mlflow.types import ColSpec, DataType, ParamSchema, ParamSpec, Schema, TensorSpec
from mlflow.types.schema import Array, Object, Property
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_wine
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

WARDS = ['the "old" wing', "back\\slash, comma", "two\nlines\t\x01", "Zürich 🏥", '"],"x":[', "007", None]
PATIENT_TYPES = {"sex": "string", "ward": "string", "clinic": "long", "age": "integer", "insured": "boolean"}
PATIENT_TYPES |= {"bmi": "double", "pressure": "double"}


def classifier(*first_steps):
    same_sums = FunctionTransformer(np.ascontiguousarray)
    return make_pipeline(*first_steps, same_sums, StandardScaler(), GaussianNB(var_smoothing=1.0))


def save(name, model, table, features):
    probabilities = model.predict_proba(features)
    table.assign(label=model.predict(features), probabilities=list(probabilities)).to_parquet(f"{name}.parquet")
    Path("mlserver", name).mkdir(parents=True)
    joblib.dump(model, f"{name}.joblib")
    settings = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel"}
    settings["parameters"] = {"uri": str(Path(f"{name}.joblib").resolve())}
    Path("mlserver", name, "model-settings.json").write_text(json.dumps(settings))


class PatientModel(mlflow.pyfunc.PythonModel):
    """Answers in each of the shapes that an MLflow model can return."""

    def __init__(self, pipeline):
        self.pipeline = pipeline

    def predict(self, context, model_input, params=None):
        labels, probabilities = self.pipeline.predict(model_input), self.pipeline.predict_proba(model_input)
        named = {"label": labels, "low": probabilities[:, 1], "clinic": model_input["clinic"].to_numpy()}
        return {
            "labels": labels,
            "booleans": labels == "high",
            "matrix": probabilities,
            "series": pd.Series(probabilities[:, 1]),
            "frame": pd.DataFrame(named),
            "dict": named | {"probabilities": probabilities},
        }[params["shape"]]


def train_patients():
    """The diabetes study, with made-up columns of the types that it lacks."""
    study = load_diabetes(as_frame=True, scaled=False)
    row = np.arange(len(study.data))
    table = pd.DataFrame({
        "sex": study.data["sex"].map({1: "female", 2: "male"}),
        "ward": [WARDS[i % len(WARDS)] for i in row],
        "clinic": 2**53 + 1 + row % 5,
        "age": study.data["age"].astype("int32"),
        "insured": row % 3 == 0,
        "bmi": study.data["bmi"].mask(row % 11 == 0),
        "pressure": study.data["bp"],
    })  # fmt: skip
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["sex", "ward", "clinic", "insured"]),
        (SimpleImputer(), ["age", "bmi", "pressure"]),
    )
    model = classifier(columns).fit(table, np.where(study.target > 140, "high", "low"))
    save("patients", model, table, table)
    inputs = Schema([ColSpec(kind, name) for name, kind in PATIENT_TYPES.items()])
    signature = ModelSignature(inputs, params=ParamSchema([ParamSpec("shape", "string", "labels")]))
    mlflow.pyfunc.save_model(
        "mlflow-patients", python_model=PatientModel(model), signature=signature, pip_requirements=[]
    )


class Inspector(mlflow.pyfunc.PythonModel):
    """Tells what it was given: a tensor's second line, or a table's time and missing value."""

    def predict(self, context, model_input, params=None):
        if isinstance(model_input, np.ndarray):
            return model_input[:, 1, :]
        return pd.DataFrame({"at": model_input["at"].dt.strftime("%F %T"), "note": model_input["note"].map(repr)})


class Reverser(mlflow.pyfunc.PythonModel):
    """Turns bytes round, or an object's list."""

    def predict(self, context, model_input, params=None):
        if "image" in model_input:
            return pd.DataFrame({"image": [image[::-1] for image in model_input["image"]]})
        return [{"customer": row | {"tags": list(row["tags"])[::-1]}} for row in model_input["customer"]]


def save_reversers():
    customer = Object([Property("name", DataType.string), Property("tags", Array(DataType.string))])
    for name, column in {
        "mlflow-binary": ColSpec("binary", "image"),
        "mlflow-nested": ColSpec(customer, "customer"),
    }.items():
        signature = ModelSignature(Schema([column]))
        mlflow.pyfunc.save_model(name, python_model=Reverser(), signature=signature, pip_requirements=[])


def save_inspectors():
    for name, inputs in {
        "mlflow-table": [ColSpec("datetime", "at"), ColSpec("string", "note")],
        "mlflow-tensor": [TensorSpec(np.dtype("float64"), (-1, 2, 3))],
    }.items():
        signature = ModelSignature(Schema(inputs))
        mlflow.pyfunc.save_model(name, python_model=Inspector(), signature=signature, pip_requirements=[])


def train_wine():
    wine = load_wine()
    features = wine.data.copy()
    features[::9, 2] = np.nan
    model = classifier(SimpleImputer()).fit(features, wine.target)
    table = pd.DataFrame(features, columns=[f"c{i}" for i in range(13)]).astype({"c4": "int32", "c12": "int64"})
    as_float32 = list(model.predict_proba(features.astype("float32")))
    save("wine", model, table.assign(vector=list(features), float32_probabilities=as_float32), features)
    mlflow.sklearn.save_model(
        model,
        "mlflow-wine",
        signature=infer_signature(features),
        pyfunc_predict_fn="predict_proba",
        serialization_format="cloudpickle",
        pip_requirements=[],
    )


train_patients()
train_wine()
save_inspectors()
save_reversers()
