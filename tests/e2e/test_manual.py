"""Runs every Python and SQL example of the manual as it is written, with local servers in place of its hosts.

ReadmeSuite runs those for Scala and the ready job, test_examples.py runs `./dev example`, and test_python.py installs.
"""

import contextlib
import json
import math
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import pytest

import batch_app
from harness import ROOT
from harness.batches import SESSION
from harness.certificates import authority
from harness.model_servers import serve_aws, start
from harness.servers import nginx
from harness.session import local_session

PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
TABLES = {
    "customers": """select * from values (1, 2, 29.5d, 2950, true, 'en'), (2, 4, 70d, 7000, false, 'de'),
        (3, 10, 45.25d, 4525, true, 'en') t(id, tenure, monthly_charges, cents, active, lang)""",
    "leads": "select * from values (1, 2, 29.5d), (2, null, 70d) t(id, tenure, monthly_charges)",
    "reviews": "select * from values ('Kettle', 'It boils.'), ('Lamp', 'It is dark.') t(title, body)",
    "tickets": "select * from values (1, 'I was charged twice.'), (2, 'It will not start.') t(id, text)",
    "searches": "select 'tea' query, array('a kettle', 'a lamp') passages",
}
CHURN = [0.5, 0.25, 0.1]
ORDERS = [[0.5], [0.5, 1.5], [0.5, 1.5, 2.5]]
FACTS = [("text", 4)] * 2


def instance_of(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        return {name: instance_of(member) for name, member in schema["properties"].items()}
    return 4 if "integer" in json.dumps(schema) else "text"


class Models(BaseHTTPRequestHandler):
    """Acts MLflow, a token server and OpenAI's routes. Other tests run the real ones, which are slow to start."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        request = parse_qs(body) if self.path == "/oauth/token" else json.loads(body)
        self.server.seen.append((self.path, self.headers, request))
        reply = json.dumps(self.answer(request)).encode()
        self.send_response(200)
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def answer(self, request):
        match self.path.partition("?")[0]:
            case "/invocations":
                assert request["dataframe_split"]["columns"] == ["tenure", "monthly_charges"]
                return {"predictions": [1 / tenure for tenure, _ in request["dataframe_split"]["data"]]}
            case "/v1/responses":
                content = [{"type": "output_text", "text": request["input"][2]["content"]}]
                return {"status": "completed", "output": [{"type": "message", "content": content}]}
            case path if path.endswith("/chat/completions"):
                form = request.get("response_format")
                text = json.dumps(instance_of(form["json_schema"]["schema"])) if form else "A summary."
                choice = {"message": {"content": text}, "finish_reason": "stop"}
                if request.get("logprobs"):
                    other = json.dumps({"answer": form["json_schema"]["schema"]["properties"]["answer"]["enum"][1]})
                    top = [{"token": text, "logprob": math.log(0.75)}, {"token": other, "logprob": math.log(0.25)}]
                    choice["logprobs"] = {"content": [top[0] | {"top_logprobs": top}]}
                return {"choices": [choice], "usage": {"prompt_tokens": 20, "completion_tokens": 5}}
            case "/v1/decisions":
                label = request["questions"][0]["choices"][1]["value"]
                return {"answers": [{"choice": label, "probabilities": [{"value": label, "probability": 0.625}]}]}
            case "/v1/embeddings":
                return {"data": [{"index": i, "embedding": [len(text)]} for i, text in enumerate(request["input"])]}
            case "/v2/rerank":
                texts = request["documents"]
                return {"results": [{"index": i, "relevance_score": len(text)} for i, text in enumerate(texts)]}
            case "/oauth/token":
                return {"access_token": "issued", "token_type": "Bearer", "expires_in": 3600}
        raise ValueError(self.path)


@contextlib.contextmanager
def serve_models():
    with ThreadingHTTPServer(("127.0.0.1", 0), Models) as server:
        server.port, server.seen = server.server_port, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


@pytest.fixture(scope="module")
def models():
    with serve_models() as server:
        yield server


@pytest.fixture(scope="module")
def spark(directory):
    secrets = {
        "KEY": "a-key",
        "CLIENT_ID": "me",
        "CLIENT_SECRET": "a-secret",
        "ZONE": "east",
        "WEST_KEY": "w",
        "OTHER_KEY": "o",
    }
    with local_session(directory, settings=SESSION, env=secrets) as session:
        for name, query in TABLES.items():
            session.sql(query).coalesce(1).createTempView(name)
        yield session


@pytest.fixture(scope="module")
def localize(directory, models, spark):
    """Gives an example whose hosts and files are this test's. One with any other host is not run."""
    import sluice

    local = f"http://127.0.0.1:{models.port}"
    company = authority(directory)
    (directory / "token").write_text("from-a-file")
    pem = subprocess.run(
        ["openssl", "genpkey", "-quiet", "-algorithm", "RSA"], capture_output=True, text=True, check=True
    )
    key = {"type": "service_account", "client_email": "a@b.example", "private_key": pem.stdout}
    (directory / "google.json").write_text(json.dumps(key | {"token_uri": f"{local}/oauth/token"}))
    with (
        start("rest", directory) as rest,
        start("api-shop", directory) as shop,
        batch_app.serving() as provider,
        serve_aws(contextlib.nullcontext(models), directory) as aws,
        nginx(
            directory,
            f"{company.issue('models').nginx_directives} location / {{ proxy_pass {local}; }}",
            listen_options="ssl",
        ) as secure,
    ):
        hosts = dict.fromkeys(
            ["mlflow:5000", "east:5000", "llama:8080", "llm", "llm-west", "other", "ranker", "login"], local
        )
        hosts |= dict.fromkeys(["shop", "img.cdn.example"], shop.url(""))
        hosts |= {"aiplatform.googleapis.com": local, "provider": f"{provider}/manual"}
        hosts |= {"west:5000": rest.url(""), "crm": rest.url(""), "models.example": f"https://127.0.0.1:{secure.port}"}
        paths = {
            "s3a://bucket": directory,
            "/etc/pki/company.pem": company.file,
            "/var/run/secrets/token": directory / "token",
            "/var/run/secrets/google.json": directory / "google.json",
            "*.cdn.example": "127.0.0.1",
            "sluice.jar": sluice.jar_path(),
        }
        # The stand-in is the proxy for AWS's names, so they are never looked up.
        through_aws = {
            "proxy": aws.url(""),
            "awsAccessKeyId": f"file:{directory}/keys/aws_access_key_id",
            "awsSecretAccessKey": f"file:{directory}/keys/aws_secret_access_key",
            "awsSessionToken": f"file:{directory}/keys/aws_session_token",
        }

        def local_url(found):
            host, rest_of_it = found.groups()
            if host.endswith(".amazonaws.com"):
                return f"http://{host}{rest_of_it}, **{through_aws}"
            return found.group() if host.startswith("127.0.0.1:") else hosts[host] + rest_of_it

        def localized(code):
            for written, path in paths.items():
                code = code.replace(written, str(path))
            return re.sub(r"""https?://([^/"']+)([^"']*["'])""", local_url, code)

        yield localized


@pytest.fixture
def run(spark, localize, models):
    """Runs a page's examples in order, and gives their variables. `results` has those of its SQL."""
    from pyspark.sql import functions

    import sluice

    def run(page, **more):
        models.seen.clear()
        names = {"sluice": sluice, "F": functions, "spark": spark, "results": []} | more
        names |= {name: spark.table(name) for name in TABLES}
        for language, code in FENCE.findall(PAGES[page].read_text()):
            if language == "python":
                exec(compile(localize(code), PAGES[page], "exec"), names)
            elif language == "sql":
                names["results"] += [spark.sql(each) for each in localize(code).split(";") if each.strip()]
        return names

    return run


def column(table, name):
    return [row[0] for row in table.select(name).collect()]


def sent(models, header):
    return {headers[header] for _, headers, _ in models.seen}


def test_python(run, capsys):
    names = run("python")
    names["server"].shutdown()
    names["server"].server_close()
    assert re.search(r"Ada\| +2\| +0.5\|\n\| +Bo\| +10\| +0.1\|", capsys.readouterr().out)


def test_recipes(run, spark, models):
    names = run("recipes")
    assert column(spark.read.parquet("labelled_tickets"), "team") == ["billing"] * 2
    assert sorted(column(spark.read.parquet("index"), "vector")) == [[9], [11]]
    assert column(spark.read.parquet("enriched").orderBy("id"), "user.name") == ["en 1", "de 2", None]
    assert column(names["scored"], "churn") == CHURN
    run("recipes")
    assert [path for path, _, _ in models.seen if path != "/invocations"] == []


def test_readme(run, models):
    names = run("README")
    assert column(names["facts"], "facts") == FACTS
    assert sent(models, "authorization") == {"Bearer a-key"}
    assert column(names["scored"], "churn") == CHURN
    assert column(names["users"], "user.name") == ["en 1", "en 2", None]
    assert column(names["at_risk"], "id") == [1]


def test_model_servers(run, capsys):
    names = run("model-servers")
    assert "protocol: mlflow" in capsys.readouterr().out
    assert column(names["scored"], "churn") == CHURN
    assert column(names["vectors"], "vector") == [[9], [11]]


def test_language_models(run, directory, models):
    (directory / "contracts").mkdir()
    (directory / "contracts/lease.pdf").write_bytes(b"%PDF-1.7")
    names = run("language-models")
    assert column(names["facts"], "facts") == FACTS
    assert column(names["moods"], "mood") == ["bad"] * 2
    assert models.seen[-1][2]["input"][2] == {"role": "assistant", "content": '{"answer":"bad"}'}
    assert column(names["signed"], "parties") == ["A summary."]
    assert models.seen[-1][2]["messages"][0]["content"][0]["type"] == "file"
    assert column(names["ranked"], "score") == [[8, 6]]
    assert [tuple(row) for row in names["judged"].collect()] == [("good", pytest.approx(0.75))] * 2
    assert [(row.score, row.score_details.confidence) for row in names["decided"].collect()] == [("bad", 0.625)] * 2


def test_batch_api(run):
    names, desk = run("batch-api"), batch_app.desk("manual")
    assert (names["submitted"], [each["rows"] for each in names["pending"]], names["cancelled"]) == (2, [2], 0)
    assert None not in column(names["spark"].read.parquet("summaries"), "score")
    assert column(names["results"][-1], "value") == ["0"]
    assert (len(desk.created), desk.account.counts["answers"], desk.files) == (1, 2, {})


def test_costs(run, models):
    names = run("costs")
    assert names["expected"] == names["spent"] == pytest.approx(2 * (20 * 2 + 5 * 10) / 1e6)
    assert column(names["patient"].score(names["reviews"], "title"), "score") == ["good"] * 2
    assert models.seen[-1][2]["service_tier"] == "flex"


def test_rest(run, directory):
    (directory / "photos").mkdir()
    (directory / "photos/cat.jpg").write_bytes(b"\xff\xd8")
    names = run("rest")
    assert column(names["users"], "user") == [("en 1", ("Zürich",)), ("de 2", ("Zürich",)), None]
    assert column(names["uploaded"], "reply.name") == [f"file:{directory}/photos/cat.jpg"]
    assert column(names["documents"], "document") == ["a/b.txt?lang=en", "a/b.txt?lang=de", "a/b.txt?lang=en"]
    assert column(names["ordered"], "orders.total") == column(names["asked"], "orders.total") == ORDERS
    assert column(names["exported"], "export.rows") == [10, 20, 30]
    assert column(names["named"], "user.name") == column(names["posted"], "user.name") == ["user 1", "user 2", None]
    assert column(names["images"], "image") == [b"1.png?", b"2.png?", b"3.png?"]
    assert column(names["paid"], "payment") == [201] * 3


def test_aws(run):
    names = run("aws")
    assert column(names["scored"], "churn") == CHURN
    assert column(names["moods"], "mood")[0].endswith("{'temperature': 0} Is this review good or bad? It boils.")


def test_dataframes(run, spark):
    from pyspark.ml import PipelineModel

    customers = spark.table("customers")
    customers.write.parquet("events")
    names = run("dataframes", events=spark.readStream.schema(customers.schema).parquet("events"))
    names["query"].processAllAvailable()
    names["query"].stop()
    assert column(names["scored"], "churn") == column(spark.table("scores"), "score") == CHURN
    assert column(names["active"], "churn") == [0.5, None, 0.1]
    assert column(PipelineModel.load("pipeline").transform(customers), "churn") == CHURN


def test_sql(run):
    *_, call, table_function = run("sql")["results"]
    assert column(call, "p") == CHURN
    assert column(table_function, "score") == [0.5]


def test_cache(run, spark, models):
    names = run("cache")
    assert (len(models.seen), names["erased"], column(names["results"][-1], "value")) == (2, 1, ["1"])
    assert [spark.read.parquet(table).count() for table in ("good", "bad")] == [2, 0]
    assert column(spark.read.parquet("so_far"), "score") == ["A summary."] * 2
    assert column(names["sampled"], "score") == ["A summary."] * 8
    assert len(models.seen) == 2 + 8
    run("cache")
    assert len(models.seen) == 2
    assert column(spark.read.parquet("summaries"), "score") == ["A summary."] * 2


def test_failures(run):
    names = run("failures")
    assert column(names["scored"], "churn") == [0.5, None]
    assert [row[:2] for row in names["bad"].collect()] == [(2, "invalid")]


def test_fallbacks(run, models):
    names = run("fallbacks")
    assert [row[:2] for row in names["labelled"].collect()] == [("good", "fallback")] * 2
    assert [request["model"] for _, _, request in models.seen] == ["small"] * 2 + ["large"] * 2
    assert column(names["summaries"], "summary") == column(names["steady"], "summary") == ["A summary."] * 2
    assert column(names["results"][-1], "mood") == ["good"] * 2


def test_monitoring(run, capsys, localize):
    names = run("monitoring")
    printed = capsys.readouterr().out
    assert localize(dict(FENCE.findall(PAGES["monitoring"].read_text()))["sh"]) in printed
    assert 'reply: 200 {"predictions": [0.5, 0.25, 0.1]}' in printed
    assert "{'rows': 6, " in printed
    assert [(row.score, row.score_details.status) for row in names["rows"]] == [(score, 200) for score in CHURN]


def test_tuning(run):
    """The server in the other zone has no model."""
    names = run("tuning")
    assert column(names["scored"], "churn") == column(names["spread"], "churn") == CHURN
    assert set(names["fleet"].stats()["statuses"]) == {200}


def test_security(run, models):
    names = run("security")
    assert column(names["scored"], "churn") == CHURN
    assert sent(models, "authorization") == {"Bearer from-a-file"}
    models.seen.clear()
    assert column(names["endpoint"].score(names["customers"], ["tenure", "monthly_charges"]), "score") == CHURN
    (_, _, asked), *_, (_, headers, _) = models.seen
    assert json.loads(asked["authorization_details"][0]) == [names["permission"]]
    assert headers["authorization"] == "Bearer issued"
    assert column(names["keyed"].score(names["customers"], ["tenure", "monthly_charges"]), "score") == CHURN
    path, headers, request = models.seen[-1]
    assert (path, headers["authorization"]) == ("/invocations?key=a-key", "Token a-key")
    assert request["params"] == {"api_key": "a-key"}
    models.seen.clear()
    assert column(names["summaries"], "summary") == ["A summary."] * 2
    (_, _, asked), *_, (_, headers, _) = models.seen
    assert asked["grant_type"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"]
    assert headers["authorization"] == "Bearer issued"


def test_comparison(run):
    assert column(run("comparison")["moods"], "mood") == ["good"] * 2


def test_options(run, models):
    assert column(run("options")["scored"], "churn") == CHURN
    assert sent(models, "x-team") == {"risk"}


@pytest.mark.parametrize("page", PAGES)
def test_a_page_with_examples_has_a_test(page):
    has_examples = bool({"python", "sql"} & set(dict(FENCE.findall(PAGES[page].read_text()))))
    assert has_examples == (f"test_{page.lower().replace('-', '_')}" in globals())


def test_the_jars_that_are_named_exist():
    named = {name for path in PAGES.values() for name in re.findall(r"dist/\S+\.jar", path.read_text())}
    assert {(ROOT / name).exists() for name in named} == {True}


def prose(path):
    return FENCE.sub("", path.read_text())


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_to_every_page():
    broken, from_readme = [], set()
    for path in [*PAGES.values(), ROOT / "CONTRIBUTING.md"]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(path)):
            file, _, anchor = link.partition("#")
            target = (path.parent / file).resolve() if file else path
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{path.name}: {link}")
            if path == PAGES["README"]:
                from_readme.add(target)
    assert broken == []
    assert set(PAGES.values()) - from_readme == {PAGES["README"]}
