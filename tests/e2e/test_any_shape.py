"""Nested and binary columns, and the protocol `rest`, against real servers."""

from harness.model_servers import Job, with_jobs

REST = {"protocol": "rest"}
KEEP = {"onError": "keep"}
HOSTILE = ["a/b", "?x=1&y", "#", "%41", "@other.host", "a\r\nHost: b", 'a"b\\c.png', "Zürich 🏥", "{t}", "a+b c"]
# Longer than a line of base64, and no UTF-8.
BYTES = "concat(x'00FF0D0A', binary(repeat(string(id), 60)), x'80')"
CUSTOMER = "named_struct('name', concat('Zoë ', id), 'tags', array('a', string(id)))"
GRID = "array(array(float(id), 1f, 2f), array(3f, 4f, 5f))"


def rows_of(**columns):
    return f"select id, {', '.join(f'{value} as {name}' for name, value in columns.items())} from range(0, 24, 1, 2)"


def texts(values, more="1"):
    listed = ", ".join(f"string(x'{text.encode().hex()}')" for text in values)
    return f"select t, {more} from (select explode(array({listed})) as t)"


def assert_scores(result, expected):
    assert len(result.rows) >= 10
    assert [row["score"] for row in result.rows] == [expected(row) for row in result.rows]


ACCOUNT = rows_of(
    customer="named_struct('name', string(id), 'since', date'2024-02-29', 'limits', map('daily', int(id)))",
    billing=f"named_struct('total', 19.99, 'paid_at', array(timestamp_micros(id)), 'receipt', {BYTES})",
)
RISK = """label string, probabilities map<string,double>, account struct<
    customer:struct<name:string,since:date,limits:map<string,int>>,
    billing:struct<total:decimal(4,2),paid_at:array<timestamp>,receipt:binary>>"""


@with_jobs(
    rest=Job("rest", "/risk", ACCOUNT, ["customer", "billing"], REST | {"outputType": RISK}),
    json=Job(
        "rest", "/risk", ACCOUNT, ["customer", "billing"], {"protocol": "json", "singleRow": True, "outputType": RISK}
    ),
)
def test_nested_models_go_both_ways(result):
    def expected(row):
        account = {"customer": row["customer"], "billing": row["billing"]}
        return {"label": str(row["id"]), "probabilities": {"low": 0.25, "high": 0.75}, "account": account}

    assert_scores(result, expected)


@with_jobs(
    each=Job("rest", "/predictions", rows_of(n=1), ["id"], {"protocol": "json", "replyPath": "predictions.*.result.p"})
)
def test_a_path_leads_through_each_result(result):
    assert_scores(result, lambda row: row["id"] / 2)


USER = {"nullOn": 404, "outputType": "name string, address struct<city:string>"}


@with_jobs(users=Job("rest", "/users/{id}?lang={lang}", rows_of(lang="if(id = 4, null, 'de')"), ["id", "lang"], USER))
def test_a_lookup_gives_null_for_no_such_user(result):
    def expected(row):
        return {"name": f"de {row['id']}", "address": {"city": "Zürich"}} if row["id"] % 3 and row["lang"] else None

    assert_scores(result, expected)
    assert result.server.log.read_text().count('"GET /users/') == 23


ECHO = {"outputType": "segments array<string>, query map<string,string>, host string"}


@with_jobs(url=Job("rest", "/echo/{t}/end?q={t}", texts([*HOSTILE, "..", "../x", ".", ""]), ["t"], ECHO | KEEP))
def test_a_rows_text_stays_text_in_the_url(result):
    def expected(row):
        text = row["t"]
        return {"segments": [text, "end"], "query": {"q": text}, "host": "127.0.0.1"} if text in HOSTILE else None

    assert_scores(result, expected)
    assert [row["score_error"]["kind"] for row in result.rows if row["score_error"]] == ["invalid"] * 4


@with_jobs(
    form=Job(
        "rest",
        "/form/{n}",
        texts(HOSTILE, "array(t, 'z') as tags, 2 as n"),
        ["t", "tags", "n"],
        {"method": "PATCH", "body": "form", "sendAs.t": "text", "header.X-Row": "1{n}"}
        | {"outputType": "text string, tags array<string>, sum int"},
    )
)
def test_a_form_and_a_header(result):
    assert_scores(result, lambda row: {"text": row["t"], "tags": [row["t"], "z"], "sum": 14})


@with_jobs(
    upload=Job(
        "rest",
        "/upload",
        texts(HOSTILE, "t as note, named_struct('filename', t, 'content', concat(x'00FF0D0A2D2D', binary(t))) as file"),
        ["file", "note"],
        REST
        | KEEP
        | {"body": "multipart", "contentType": "image/png"}
        | {"outputType": "name string, type string, hex string, note string"},
    )
)
def test_an_upload_keeps_its_name_and_bytes(result):
    def expected(row):
        sent = {"name": row["t"], "type": "image/png", "hex": row["file"]["content"].hex(), "note": row["t"]}
        return None if "\n" in row["t"] else sent

    assert_scores(result, expected)


IMAGES = rows_of(image=BYTES, grid=GRID)
TURN = "/v2/models/turn/infer"


@with_jobs(
    raw=Job("rest", "/reverse", IMAGES, ["image"], REST | {"method": "PUT", "body": "raw", "replyFormat": "binary"}),
    mlflow=Job("mlflow-binary", "/invocations", IMAGES, ["image"], {"outputType": "binary"}),
    triton=Job("triton", TURN, IMAGES, ["image", "grid"], {"outputType": "binary", "outputName": "reversed"}),
)
def test_bytes_go_both_ways(result):
    assert_scores(result, lambda row: row["image"][::-1])


@with_jobs(text=Job("rest", "/shout", texts(HOSTILE), ["t"], REST | {"body": "raw", "replyFormat": "text"}))
def test_plain_text_goes_both_ways(result):
    assert_scores(result, lambda row: row["t"].upper())


MATRIX = {"outputType": "array<array<float>>"}


@with_jobs(
    triton=Job("triton", TURN, IMAGES, ["image", "grid"], MATRIX | {"outputName": "turned"}),
    bentoml=Job("bentoml", "/transpose", IMAGES, ["grid"], MATRIX | {"protocol": "json", "envelope": "tensors"}),
)
def test_tensors_are_nested_arrays(result):
    assert_scores(result, lambda row: [list(column) for column in zip(*row["grid"], strict=True)])


@with_jobs(mlflow=Job("mlflow-tensor", "/invocations", IMAGES, ["grid"], {"outputType": "array<float>"}))
def test_nested_arrays_fill_an_mlflow_tensor(result):
    assert_scores(result, lambda row: row["grid"][1])


CUSTOMERS = rows_of(customer=CUSTOMER)
OBJECT = {"outputType": "customer struct<name:string,tags:array<string>>"}


@with_jobs(mlflow=Job("mlflow-nested", "/invocations", CUSTOMERS, ["customer"], OBJECT))
def test_a_struct_is_an_mlflow_object(result):
    assert_scores(result, lambda row: {"customer": row["customer"] | {"tags": row["customer"]["tags"][::-1]}})


@with_jobs(bentoml=Job("bentoml", "/greet", CUSTOMERS, ["customer"], REST | {"replyFormat": "text"}))
def test_bentoml_takes_a_model_and_gives_text(result):
    assert_scores(result, lambda row: f"Hello Zoë {row['id']}: a, {row['id']}")


# A PGM image of three pixels: 0, 100 and 200.
PICTURES = rows_of(image="concat(binary('P5 3 1 255 '), x'0064C8')", least="int(id * 10)")
BOXES = {"body": "multipart", "contentType": "image/ppm", "outputType": "array<struct<box:array<int>,score:double>>"}


@with_jobs(bentoml=Job("bentoml", "/detect", PICTURES, ["image", "least"], REST | BOXES))
def test_a_detector_gives_any_number_of_boxes(result):
    def expected(row):
        return [{"box": [x, 0, x + 1, 1], "score": x * 100 / 255} for x in range(3) if x * 100 >= row["least"]]

    assert_scores(result, expected)


@with_jobs(
    bentoml=Job(
        "bentoml",
        "/size",
        rows_of(file="binary(repeat('a', int(id) * 100000 + 1))"),
        ["file"],
        REST | {"body": "multipart"},
    )
)
def test_files_may_be_larger_than_a_batch(result):
    assert_scores(result, lambda row: len(row["file"]))
