"""Spark's scores from real servers equal the models' own predictions, which the tables hold beside the features.

`patients` has strings with quotes, control characters and emoji, nulls, booleans and ids beyond 2^53. `wine` has whole
numbers, missing values and doubles that float32 would round.
"""

import json

import numpy as np
import pytest

from harness.model_servers import Job, with_jobs
from harness.servers import call

PATIENT = ["sex", "ward", "clinic", "age", "insured", "bmi", "pressure"]
MEASURES = [f"c{i}" for i in range(13)]
LIST = {"outputType": "array<double>"}
PROBA = LIST | {"outputName": "predict_proba"}
KEEP = {"onError": "keep"}
JSON = {"protocol": "json"}
BINARY = {"binary": True}
ONLY_BINARY = 'if ($content_type = "application/json") { return 403; }'
ONLY_JSON = 'if ($content_type = "application/octet-stream") { return 403; }'
NO_METADATA = "if ($request_method = GET) { return 404; }"
DROPS_HEADER = 'proxy_set_header Inference-Header-Content-Length "";'
TEXTS = ["Sluice scores rows.", 'quotes " and \\ and\nlines\x01', "Zürich 🏥", *(f"text {i}" for i in range(20))]


def v1(model):
    return f"/v1/models/{model}:predict"


def v2(model):
    return f"/v2/models/{model}/infer"


def patients(server, path, options, query="select * from patients", features=PATIENT, **more):
    return Job(server, path, query, features, options, **more)


def wine(server, path, options, features=MEASURES, query="select * from wine", **more):
    return Job(server, path, query, features, options, **more)


def mlflow(shape, **options):
    return patients("mlflow-patients", "/invocations", options | {"params": json.dumps({"shape": shape})})


def assert_scores(rows, expected):
    assert len(rows) >= 20
    assert [row["score"] for row in rows] == [expected(row) for row in rows]


@with_jobs(
    mlflow_columns=mlflow("matrix", **LIST),
    mlflow_records=mlflow("matrix", rowFormat="record", **LIST),
    mlflow_dict=mlflow("dict", outputName="probabilities", **LIST),
    mlflow_vector=wine("mlflow-wine", "/invocations", LIST, ["vector"]),
    mlflow_columns_as_tensor=wine("mlflow-wine", "/invocations", LIST | {"rowFormat": "array"}),
    mlserver_numbers=wine("mlserver", v2("wine"), PROBA),
    mlserver_mixed=patients("mlserver", v2("patients"), PROBA),
    kserve_v1_numbers=wine("kserve", v1("wine"), LIST),
    kserve_v1_mixed=patients("kserve", v1("patients"), LIST | {"batchSize": 50}),
    kserve_v2_numbers=wine("kserve", v2("wine"), LIST | {"binary": False}, gateway=ONLY_JSON),
    kserve_v2_mixed=patients("kserve", v2("patients"), LIST | {"binary": False}, gateway=ONLY_JSON),
    kserve_binary_vector=wine("kserve", v2("wine"), LIST | BINARY, ["vector"], gateway=ONLY_BINARY),
    kserve_binary_mixed=patients("kserve", v2("patients"), LIST | BINARY | {"batchSize": 5}, gateway=ONLY_BINARY),
    kserve_json_in_binary_out=wine("kserve", v2("wine"), LIST | {"batchSize": 5, "prefetch": 1}),
    kserve_binary_refused=wine("kserve", v2("wine"), LIST, gateway=DROPS_HEADER),
    json_records=patients("fastapi", "/patients", JSON | LIST | {"outputName": "probabilities"}),
    json_envelope=wine(
        "fastapi",
        "/wine",
        JSON | LIST | {"method": "PUT", "rowFormat": "array", "envelope": "data.rows", "replyPath": "result.scores"},
    ),
    csv=wine("fastapi", "/wine.csv", LIST | {"protocol": "csv", "csvHeader": False}),
)
def test_probabilities_are_exact(result):
    assert_scores(result.rows, lambda row: row["probabilities"])


@with_jobs(
    mlflow=mlflow("labels", outputType="string"),
    mlserver_text=patients("mlserver", v2("patients"), {"outputType": "string"}),
    mlserver_integer=wine("mlserver", v2("wine"), {"outputType": "int"}),
    kserve_v1=patients("kserve", v1("patient-labels"), {"outputType": "string"}),
    kserve_binary=patients("kserve", v2("patient-labels"), BINARY | {"outputType": "string"}, gateway=ONLY_BINARY),
    json_single_row=patients(
        "fastapi",
        "/patient",
        JSON | {"singleRow": True, "outputType": "string", "outputName": "label"},
        "select * from patients where age < 28",
    ),
    renamed=patients(
        "mlflow-patients",
        "/invocations",
        {"outputType": "string", "sendAs.hospital": "clinic"},
        "select * except (clinic), cast(clinic as decimal(20)) hospital from patients",
        [name.replace("clinic", "hospital") for name in PATIENT],
    ),
)
def test_labels(result):
    assert_scores(result.rows, lambda row: row["label"])


@with_jobs(series=mlflow("series"), index=mlflow("matrix", outputIndex=1), frame=mlflow("frame", outputName="low"))
def test_one_probability(result):
    assert_scores(result.rows, lambda row: row["probabilities"][1])


@with_jobs(mlflow=mlflow("booleans", outputType="boolean"))
def test_booleans(result):
    assert_scores(result.rows, lambda row: row["label"] == "high")


SEVERAL = {"outputType": "label string, probabilities array<double>, clinic bigint"}
WITH_WARD = "select * from patients where ward is not null"


@with_jobs(
    mlflow=mlflow("dict", **SEVERAL),
    triton_binary=patients("triton", v2("patients"), SEVERAL, WITH_WARD, PATIENT[::-1], gateway=ONLY_BINARY),
)
def test_several_outputs_from_one_request(result):
    assert_scores(result.rows, lambda row: {name: row[name] for name in ("label", "probabilities", "clinic")})


@with_jobs(mlserver=patients("mlserver", v2("patients"), {"outputType": "predict string, predict_proba array<double>"}))
def test_outputs_that_must_be_asked_for(result):
    assert_scores(result.rows, lambda row: {"predict": row["label"], "predict_proba": row["probabilities"]})


@with_jobs(
    csv=patients(
        "fastapi",
        "/patients.csv",
        {"protocol": "csv", "csvHeader": True, "outputType": "label string, low double, ward string"},
    )
)
def test_csv_with_headers(result):
    assert_scores(result.rows, lambda row: {"label": row["label"], "low": row["probabilities"][1], "ward": row["ward"]})


@with_jobs(
    json=Job(
        "fastapi",
        "/visit",
        "select date'2024-02-29' day, timestamp'2024-02-29 23:59:58.25+01:00' at, 12.50 fee, array('a', null) codes",
        ["day", "at", "fee", "codes"],
        JSON
        | {"singleRow": True, "params": '{"currency": "€"}'}
        | {"outputType": "day string, at double, fee double, codes array<string>, currency string"},
    )
)
def test_dates_decimals_lists_and_params(result):
    expected = {"day": "2024-02-29", "at": 1709247598.25, "fee": 12.5, "codes": ["a", None], "currency": "€"}
    assert [row["score"] for row in result.rows] == [expected]


NOTES = "select timestamp'2024-02-29 23:59:58Z' at, if(id = 9, 'seen', null) note from range(0, 20, 1, 1)"


@with_jobs(
    mlflow=Job(
        "mlflow-table", "/invocations", NOTES, ["at", "note"], {"outputType": "at string, note string", "batchSize": 4}
    )
)
def test_mlflow_gets_the_wall_clock_and_one_kind_of_null_in_any_batch(result):
    assert_scores(result.rows, lambda row: {"at": "2024-03-01 08:59:58", "note": "'seen'" if row["note"] else "nan"})


@with_jobs(mlflow=Job("mlflow-tensor", "/invocations", "select sequence(id, id + 5) v from range(20)", ["v"], LIST))
def test_a_flat_array_fills_an_mlflow_tensor(result):
    assert_scores(result.rows, lambda row: row["v"][3:])


def ids(path, options, rows=20):
    return Job("fastapi", path, f"select id from range(0, {rows}, 1, 1)", ["id"], options)


SORTED = JSON | {"replyPath": "results", "outputName": "half"}


@with_jobs(
    by_index=ids("/sorted?by=index", SORTED),
    by_id=ids("/sorted?by=id", SORTED | {"matchOn": "id"}),
    json_in_a_string=ids("/dumped", JSON),
    trailing_slash=ids("/dumped/", JSON),
)
def test_results_find_their_rows(result):
    assert_scores(result.rows, lambda row: row["id"] / 2)


@with_jobs(fastapi=ids("/sorted?by=id", SORTED, rows=3))
def test_a_few_reordered_results_are_placed_by_single_rows(result):
    assert [(row["id"], row["score"]) for row in result.rows] == [(0, 0), (1, 0.5), (2, 1)]


@with_jobs(fastapi=ids("/moody", JSON | KEEP))
def test_an_odd_result_is_its_rows_error(result):
    words = {1: "no face", 2: "not loaded", 3: "N/A", 4: "choices"}
    assert_scores(result.rows, lambda row: None if row["id"] in words else row["id"] / 2)
    for row, said in words.items():
        assert said in result.rows[row]["score_error"]["message"]


BY_HAND = LIST | {"inputTensors": "measures FP32"}
TOO_MANY = {"batchSize": 100}  # the model takes 16, which `auto` may not reach in so few rows


@with_jobs(
    binary=wine("triton", v2("wine"), LIST | TOO_MANY, gateway=ONLY_BINARY),
    json=wine("triton", v2("wine"), LIST | TOO_MANY | {"binary": False}, ["vector"], gateway=ONLY_JSON),
)
def test_tritons_metadata_gives_the_type_and_the_largest_batch(result):
    assert_scores(result.rows, lambda row: row["float32_probabilities"])
    assert set(result.server.statuses()) == {200}
    assert 178 / 16 <= len(result.server.statuses()) <= 178 / 8
    assert result.server.log.read_text().count('"GET ') == 3


@with_jobs(
    no_metadata=wine("triton", v2("wine"), BY_HAND | TOO_MANY | {"missingValue": "NaN"}, gateway=NO_METADATA),
    binary_refused=wine("triton", v2("wine"), LIST | TOO_MANY, gateway=DROPS_HEADER),
)
def test_tritons_refusals_teach_what_it_takes(result):
    assert_scores(result.rows, lambda row: row["float32_probabilities"])
    statuses = result.server.statuses()
    assert 178 / 16 <= statuses.count(200) <= 178 / 8
    assert 0 < len(statuses) - statuses.count(200) <= 178 / 8


@with_jobs(
    any_length=Job(
        "triton",
        v2("any-length"),
        "select sequence(9007199254740993, 9007199254740993 + id % 4) numbers from range(20)",
        ["numbers"],
        {"outputType": "bigint"},
    ),
    unbatched_fp16=Job("triton", v2("unbatched-half"), "select array(id / 4, -1d) numbers from range(20)", ["numbers"]),
)
def test_rows_that_cannot_share_a_tensor(result):
    assert_scores(result.rows, lambda row: sum(row["numbers"]))


# scikit-learn raises on a category that it has never seen, and MLServer then drops the connection.
UNSEEN = "select * except (ward), if(age = 40, 'new', ward) ward, age = 40 is_bad from patients"
NULL_WARD = "select *, ward is null is_bad from patients"


@with_jobs(
    mlserver=patients("mlserver", v2("patients"), PROBA | KEEP, UNSEEN),
    kserve=patients("kserve", v2("patients"), LIST | KEEP, UNSEEN),
    mlflow=patients("mlflow-patients", "/invocations", LIST | KEEP | {"params": '{"shape": "matrix"}'}, UNSEEN),
    triton_null=patients("triton", v2("patients"), LIST | KEEP | {"outputName": "probabilities"}, NULL_WARD),
)
def test_bad_rows_are_marked_and_all_others_scored(result):
    assert_scores(result.rows, lambda row: None if row["is_bad"] else row["probabilities"])
    assert [row["score_error"] is not None for row in result.rows] == [row["is_bad"] for row in result.rows]
    assert {row["score_error"]["kind"] for row in result.rows if row["is_bad"]} in ({"rejected"}, {"invalid"})


def embeddings(texts, **options):
    query = f"select explode(array({', '.join(f'string(x{text.encode().hex()!r})' for text in texts)})) text"
    return Job("llama", "/v1/embeddings", query, ["text"], options | {"model": "all-MiniLM-L6-v2"})


def embed_alone(server, text):
    return call(server.url("/v1/embeddings"), {"input": text})["data"][0]["embedding"]


@with_jobs(
    base64=embeddings(TEXTS, batchSize=1, concurrency=1),
    numbers=embeddings(TEXTS, batchSize=1, concurrency=1, binary=False),
)
def test_embeddings_are_exact(result):
    assert_scores(result.rows, lambda row: embed_alone(result.server, row["text"]))


@with_jobs(llama=embeddings([*TEXTS, "word " * 1000], **KEEP))
def test_embeddings_in_batches_with_a_text_that_is_too_long(result):
    *good, long = result.rows
    assert (long["score"], long["score_error"]["kind"]) == (None, "rejected")
    # llama.cpp adds up in another order when it embeds several texts at once.
    np.testing.assert_allclose(
        [row["score"] for row in good], [embed_alone(result.server, t) for t in TEXTS], atol=1e-3
    )


@with_jobs(triton=wine("triton", v2("wine"), LIST, ["vector"], check=True))
def test_check_describes_the_model(result):
    for line in (
        "kserve-v2, binary tensors",
        "largest batch: 16",
        "measures FP32 [-1,13]",
        "probabilities FP64 [-1,3]",
    ):
        assert line in result.report


MISMATCHES = {
    "takes 13 values a row, but there are 12": wine("triton", v2("wine"), LIST, MEASURES[1:]),
    "takes numbers, but 'sex' is string": patients("triton", v2("wine"), LIST),
    "No feature fills 'sex'": patients("triton", v2("patients"), SEVERAL, features=PATIENT[1:]),
    "Take one with outputName": patients("triton", v2("patients"), {}),
    "'clinic' holds a number that would change as FP64": patients("kserve", v2("wine"), {}, features=["clinic", "bmi"]),
    "outputs 'label', 'low' and 'clinic'": mlflow("frame"),
    "3 values a row. Take one with outputIndex": wine("kserve", v1("wine"), {}),
    "outputType=string": patients("mlserver", v2("patients"), {}),
    # test_results_find_their_rows follows these two.
    "Set matchOn=id": ids("/sorted?by=id", SORTED, rows=1000),
    "protocol=json": ids("/dumped", {}),
    "only accepts the work": ids("/later", JSON | {"singleRow": True}),
}


@pytest.mark.parametrize(("cure", "result"), MISMATCHES.items(), ids=range(len(MISMATCHES)), indirect=["result"])
def test_a_mismatch_is_named(cure, result):
    assert cure in result.error
