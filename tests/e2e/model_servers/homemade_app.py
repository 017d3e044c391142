"""The few lines of FastAPI that people write around a model, in several of their usual forms."""

import datetime
import io
import json
from typing import Annotated

import joblib
import numpy as np
import pandas as pd
from fastapi import Body, FastAPI
from fastapi.responses import PlainTextResponse
from pydantic import BaseModel

app = FastAPI()
wine, patients = joblib.load("wine.joblib"), joblib.load("patients.joblib")
Csv = Annotated[bytes, Body(media_type="text/csv")]


class Patient(BaseModel):
    sex: str
    ward: str | None
    clinic: int
    age: int
    insured: bool
    bmi: float | None
    pressure: float


class Visit(BaseModel):
    day: datetime.date
    at: datetime.datetime
    fee: float
    codes: list[str | None] | None
    currency: str


def assess(rows):
    table = pd.DataFrame([row.model_dump() for row in rows]).astype({"bmi": float})
    results = zip(patients.predict(table), patients.predict_proba(table).tolist(), strict=True)
    return [{"label": label, "probabilities": probabilities} for label, probabilities in results]


@app.post("/patient")
def one_patient(row: Patient):
    return assess([row])[0]


@app.post("/patients")
def many_patients(rows: list[Patient]):
    return assess(rows)


@app.post("/visit")
def echo_visit(visit: Visit):
    return visit.model_dump() | {"at": visit.at.timestamp()}


@app.post("/sorted")
def best_first(rows: list[dict], by: str):
    results = [{by: (row | {"index": index})[by], "half": row["id"] / 2} for index, row in enumerate(rows)]
    return {"results": sorted(results, key=lambda result: -result["half"])}


@app.post("/moody")
def moody(rows: list[dict]):
    odd = {1: {"error": "no face"}, 2: {"p": 0.0, "error": "not loaded"}, 3: {"p": "N/A"}, 4: {"choices": []}}
    return [odd.get(row["id"], {"p": str(row["id"] / 2), "error": None}) for row in rows]


@app.post("/later", status_code=202)
def later(row: dict):
    return {"job": 17}


@app.post("/dumped")
def dumped(rows: list[dict]):
    return json.dumps({"result": [row["id"] / 2 for row in rows]})


@app.put("/wine")
def wine_rows(body: dict):
    scores = wine.predict_proba(np.array(body["data"]["rows"], dtype=float))
    return {"version": 3, "result": {"scores": scores.tolist()}}


@app.post("/wine.csv", response_class=PlainTextResponse)
def wine_csv(body: Csv):
    scores = wine.predict_proba(np.genfromtxt(io.BytesIO(body), delimiter=",", ndmin=2))
    return pd.DataFrame(scores).to_csv(header=False, index=False)


@app.post("/patients.csv", response_class=PlainTextResponse)
def patients_csv(body: Csv):
    table = pd.read_csv(io.BytesIO(body), dtype={"ward": str}, float_precision="round_trip").replace({np.nan: None})
    results = {"label": patients.predict(table), "low": patients.predict_proba(table)[:, 1], "ward": table["ward"]}
    return pd.DataFrame(results).to_csv(index=False)
