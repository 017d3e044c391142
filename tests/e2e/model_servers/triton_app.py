"""Triton on the port given, with models that run in this process."""

import signal
import sys

import joblib
import numpy as np
import pandas as pd
from pytriton.model_config import ModelConfig, Tensor
from pytriton.triton import Triton, TritonConfig

wine, patients = joblib.load("wine.joblib"), joblib.load("patients.joblib")
PATIENT_TYPES = {"sex": bytes, "ward": bytes, "clinic": np.int64, "age": np.int32, "insured": np.bool_}
PATIENT_TYPES |= {"bmi": np.float64, "pressure": np.float64}


def score_wine(request):
    return {"probabilities": wine.predict_proba(request["measures"]).astype(np.float64)}


def score_patients(request):
    table = pd.DataFrame({name: request[name][:, 0] for name in PATIENT_TYPES})
    table = table.assign(sex=table["sex"].str.decode("utf-8"), ward=table["ward"].str.decode("utf-8"))
    labels = np.char.encode(patients.predict(table).astype(str))[:, None]
    return {"label": labels, "probabilities": patients.predict_proba(table), "clinic": request["clinic"]}


def add_up(request):
    return {"total": request["values"].sum(axis=-1, keepdims=True)}


def turn(request):
    images = np.array([[image[::-1]] for [image] in request["image"]], dtype=object)
    return {"turned": request["grid"].transpose(0, 2, 1), "reversed": images}


def bind(name, function, inputs, outputs, **config):
    def tensors(specs):
        return [
            Tensor(name=key, dtype=dtype, shape=tuple(np.atleast_1d(width).tolist()))
            for key, (dtype, width) in specs.items()
        ]

    def infer(requests):
        return [{key: np.ascontiguousarray(value) for key, value in function(request).items()} for request in requests]

    triton.bind(name, infer, tensors(inputs), tensors(outputs), config=ModelConfig(**config))


signal.signal(signal.SIGINT, signal.default_int_handler)
address = TritonConfig(http_address="127.0.0.1", http_port=int(sys.argv[1]), allow_grpc=False, allow_metrics=False)
with Triton(config=address) as triton:
    bind("wine", score_wine, {"measures": (np.float32, 13)}, {"probabilities": (np.float64, 3)}, max_batch_size=16)
    bind(
        "patients",
        score_patients,
        {name: (dtype, 1) for name, dtype in PATIENT_TYPES.items()},
        {"label": (bytes, 1), "probabilities": (np.float64, 2), "clinic": (np.int64, 1)},
        max_batch_size=128,
    )
    bind("any-length", add_up, {"values": (np.int64, -1)}, {"total": (np.int64, 1)}, max_batch_size=64)
    inputs = {"grid": (np.float32, (-1, -1)), "image": (object, 1)}
    bind("turn", turn, inputs, {"turned": (np.float32, (-1, -1)), "reversed": (object, 1)}, max_batch_size=16)
    bind("unbatched-half", add_up, {"values": (np.float16, 2)}, {"total": (np.float16, 1)}, batching=False)
    triton.serve()
