"""The providers' batch APIs, where nothing goes wrong."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import batch_app
from harness import CACHE, ROOT
from harness.batch_checks import CHAT, NEVER, RUBRIC, fails, refuse, slow, wait_until
from harness.batches import PATHS, answer_to
from harness.model_servers import start
from harness.servers import free_port, serve


@pytest.mark.parametrize("api", ["chat", *slow("responses", "embeddings"), "messages"])
def test_results_equal_those_of_ordinary_requests_at_half_the_price(case, api):
    options = {"onError": "keep", "details": True, "onNull": "skip"}
    if api != "embeddings":
        options |= {"labels": ["good", "bad"], "maxTokens": 50, "params": '{"metadata": {\n"user_id": "me"}}'}
    if api in ("chat", "responses"):
        options |= {"model": "sure", "confidence": True}
    plain, batched = case(api, **options), case(api, **options)
    odd = "case id when 3 then null when 4 then '' when 5 then 'it is cut' when 6 then 'empty'"
    odd += " when 7 then 'Zürich \"😀\\n'"
    table = plain.table(30, text=f"{odd} else concat('row ', id % 20) end")

    def facts(own, scorer, share):
        for row in own.score(table, scorer):
            details = row.score_details.asDict() if row.score_details else {}
            cost = round(details.pop("cost", None) / share, 12) if details.get("cost") else None
            details.pop("latencyMs", None)
            error = row.score_error and tuple(str(part).replace(own.origin, "") for part in row.score_error)
            # Rows that share an ordinary request share its tokens by their length.
            yield row.id, row.score, error, details.get("cached"), (details, cost) if api != "embeddings" else None

    ordinary, through_batch = list(facts(plain, plain.ordinary, 1)), list(facts(batched, batched.scorer, 0.5))
    if api != "embeddings":
        assert {row[0] for row in ordinary if row[2]} == {5, 6}
        # An empty answer is asked for again, and only the last attempt's tokens are in a batch's details.
        assert ordinary.pop(6)[:4] == through_batch.pop(6)[:4]
    assert through_batch == ordinary
    if "confidence" in options:
        assert {0.5 <= row[4][0]["confidence"] < 1 for row in through_batch if row[1] and not row[3]} == {True}
    assert batched.account.prompts == plain.account.prompts
    assert batched.account.counts["requests"] == 0
    assert batched.account.counts["billionths"] == plain.account.counts["billionths"] / 2
    stats, plain_stats = batched.scorer.stats(), plain.ordinary.stats()
    assert stats["cost"] == pytest.approx(batched.account.counts["billionths"] / 1e9)
    for name in ("rows", "cachedRows", "failedRows", "inputTokens", "outputTokens"):
        assert stats[name] == plain_stats[name], name
    batched.assert_nothing_is_left()

    good = table.where("id > 6")
    for own, other_way in [(plain, plain.scorer), (batched, batched.ordinary)]:
        before = (own.account.counts.copy(), len(own.desk.steps))
        assert {row.score_details.cached for row in own.score(good, other_way)} == {True}
        assert (own.account.counts, len(own.desk.steps)) == before


@pytest.mark.parametrize("api", ["chat", *slow("responses"), "messages"])
def test_a_long_constant_start_is_cached_in_a_batch(case, api):
    own = case(api, system=RUBRIC)
    own.score(own.table(40))
    trials = 0 if api == "messages" else 1
    assert (own.account.counts["requests"], own.account.counts["writes"]) == (trials, 1 + trials)
    assert own.account.counts["cachedInputTokens"] == 39 * 1200
    assert own.scorer.stats()["cost"] == pytest.approx(own.account.counts["billionths"] / 1e9)
    own.assert_billed_once(40 + trials)


@pytest.mark.release
def test_a_model_without_marks_gets_none_and_a_refused_form_is_changed(case):
    own = case(model="old", system=RUBRIC, maxTokens=50)
    own.desk.on_line = refuse("max_completion_tokens")
    assert None not in {row.score for row in own.score(own.table(20))}
    assert own.sizes() == [20, 20]
    own.assert_billed_once(20 + 1)


@CHAT
def test_submit_returns_when_all_is_queued_and_score_collects_and_adds_the_rest(case, api):
    own = case(api)
    own.desk.hours = NEVER
    assert own.scorer.submit(own.table(30, text="concat('row ', id % 20)"), "text") == 20
    assert own.scorer.submit(own.table(25, partitions=3), "text") == 5
    listed = own.scorer.batches()
    assert [(each["id"], each["rows"], each["status"], each["hasEnded"]) for each in listed] == [
        (batch.id, len(batch.requests), "in_progress", False) for batch in own.desk.created
    ]
    assert own.scorer.option("model", "another").batches() == []
    assert own.scorer.estimate(own.table(25), "text")["requests"] == 0
    assert not own.account.prompts

    own.desk.hours = 0
    # A few of a batch's rows are enough for all its answers to be stored.
    own.assert_answers(own.table(2, partitions=1))
    own.assert_answers(own.table(28))
    assert own.sizes() == [20, 5, 3]
    own.assert_billed_once(28)
    own.assert_nothing_is_left()


@pytest.mark.release
def test_sql_submits_lists_cancels_and_scores(case, spark):
    own = case(price=None)
    own.desk.hours = NEVER
    own.scorer.register("nightly")
    own.table().createOrReplaceTempView("texts")

    def ask(method):
        spark.sql(f"CREATE OR REPLACE TEMP VIEW v USING sluice OPTIONS ({method} 'SELECT nightly(text) FROM texts')")
        return json.loads(spark.table("v").collect()[0][0])

    assert [ask("submit"), ask("cancelBatches")] == [20, 1]
    assert [(each["status"], each["finishedRows"]) for each in ask("batches")] == [("cancelled", 10)]
    own.desk.hours = 0
    rows = spark.sql("SELECT id, text, if(id < 22, nightly(text), 'not sent') FROM (FROM texts UNION SELECT 30, 'x')")
    assert all(answer == (answer_to(text) if i < 22 else "not sent") for i, text, answer in rows.collect())
    assert own.sizes() == [20, 10]
    own.assert_billed_once(20)


def test_a_scorer_without_the_option_collects_what_has_ended(case):
    own = case()
    own.scorer.submit(own.table(), "text")
    own.assert_answers(own.table(22), own.ordinary)
    assert own.account.counts["requests"] == 2
    own.assert_billed_once(22)
    own.assert_nothing_is_left()


@pytest.mark.parametrize("rule", [{"onNull": "skip"}, *slow({"required": "text"})], ids=str)
def test_a_collector_with_other_rules_for_nulls_stores_every_answer(case, rule):
    own = case(prompt="Say {text}", onNull="send")
    table = own.table(3, partitions=1, text="if(id = 0, null, concat('row ', id))")
    assert own.scorer.submit(table, "text") == 3
    own.score(table.where("id > 0"), own.scorer.option(*next(iter(rule.items()))))
    assert own.score(table)[0].score == answer_to("Say ")
    own.assert_billed_once(3)


def features_in(own, files):
    return {row[0] for row in own.spark.read.parquet(*map(str, files)).select("value.feature0").collect()}


def test_a_scorer_without_the_option_writes_no_other_features_and_waits_for_no_turn(case, tmp_path):
    own = case()
    own.desk.hours = NEVER
    own.scorer.submit(own.table(3), "text")
    # Another application is uploading a batch.
    root = own.records()[0].parent
    (draft := root / ("0" * 32)).mkdir()
    (turn := root / "_running/1-0-1-other").write_bytes(b"")

    def keep_noted(step):
        if step == "before poll":
            for file in own.folder.glob("**/_wanted-*/*/*.parquet"):
                shutil.copy(file, tmp_path)

    own.desk.on_step = keep_noted
    with fails("cache", "still running .batch_1.*cancelBatches"):
        own.score(own.table(10), own.ordinary)
    assert features_in(own, tmp_path.glob("*.parquet")) == {"row 0", "row 1", "row 2"}
    assert own.account.counts["requests"] == 0
    assert not list(own.folder.glob("**/_wanted-*/*/*.parquet"))
    own.assert_answers(own.table(7, first=3), own.ordinary)
    assert (draft.exists(), turn.exists()) == (True, True)


def test_a_scorer_without_the_option_takes_over_from_a_cancelled_batch(case):
    own = case()
    own.desk.hours = NEVER
    own.scorer.submit(own.table(), "text")
    own.scorer.cancelBatches()
    wait_until(lambda: all(each["hasEnded"] for each in own.scorer.batches()))
    own.assert_answers(own.table(), own.ordinary)
    own.assert_billed_once(20)


def test_a_bad_batch_does_not_keep_a_scorer_without_the_option_from_the_others(case):
    own = case()
    for first in range(0, 20, 5):
        own.scorer.submit(own.table(5, first, partitions=1), "text")
    (own.records()[0] / "created.json").write_text("damaged")
    own.desk.faults = {"download": [404]}
    own.assert_answers(own.table(20), own.ordinary)
    assert own.account.counts["requests"] == 10


def test_others_get_their_turn_between_a_submits_batches(case):
    own = case()
    own.desk.hours, own.desk.most_lines = NEVER, 5
    turns = []

    def note_turn(step):
        if step == "before create":
            turns.extend(own.folder.glob("*/_batches/_running/*"))

    own.desk.on_step = note_turn
    own.scorer.submit(own.table(20), "text")
    assert len(set(turns)) == len(own.sizes()) > 1


def test_waiting_for_hours_takes_one_task_and_few_polls_and_can_be_cancelled(case, spark):
    own, tracker = case(), spark.sparkContext.statusTracker()
    own.desk.hours = NEVER

    def score():
        spark.sparkContext.setJobGroup("waiting", "")
        own.score(own.table(partitions=4))

    with ThreadPoolExecutor() as threads:
        query = threads.submit(score)
        wait_until(lambda: own.count("poll") > 70)
        assert [tracker.getStageInfo(stage).numTasks for stage in tracker.getActiveStageIds()] == [1]
        spark.sparkContext.cancelAllJobs()
        assert "cancelled" in str(query.exception())
    polls = [time for step, time in own.desk.steps if step == "poll"]
    assert polls[70] - polls[0] > 3 * 3600
    own.desk.hours = 0
    own.assert_answers(own.table())
    assert own.sizes() == [20]


def test_a_pending_batch_of_this_format_is_collected(case, origin):
    import sluice

    own, desk = case(), batch_app.desk("saved")
    shutil.copytree(ROOT / "tests/jvm/saved/cache-format-2-batches", own.folder)
    (record,) = own.records()
    lines = own.spark.read.parquet(*map(str, record.rglob("*.parquet"))).select("value.*").collect()
    requests = [
        (f"{record.name}-{line}", {"model": "m", "messages": [{"role": "user", "content": text}]})
        for line, text in lines
    ]
    desk.add("completions", requests, 1, input_file=desk.upload_of("sluice.jsonl", b""))
    url = f"{origin}/saved{PATHS['chat']}"
    own.assert_answers(own.table(3), sluice.Scorer(url, **own.options, cacheScope="saved", batchApi=True))
    assert (len(desk.created), desk.files, own.records()) == (1, {}, [])


@pytest.mark.release
def test_the_estimate_is_half_and_javas_methods_work(case, spark):
    from sluice import _classic

    own, plain = case(), case()
    costs = [each.estimate(own.table(300), "text")["cost"] for each in (own.scorer, plain.ordinary)]
    assert costs[0] == pytest.approx(costs[1] / 2)
    own.desk.hours = NEVER
    scoring, scorer = _classic.package(spark).sql.Scoring, _classic.to_java(own.scorer._model, spark)
    assert scoring.submit(own.table(300)._jdf, scorer, ["text"]) == 300 - len(own.account.prompts)
    assert scoring.cancelBatches(spark._jsparkSession, scorer) == 1
    (batch,) = scoring.batches(spark._jsparkSession, scorer)
    assert (batch.id(), batch.status(), batch.hasEnded(), batch.rows()) == (
        "batch_1",
        "cancelled",
        True,
        own.sizes()[0],
    )


@pytest.mark.release
def test_a_preview_submits_only_its_rows(case):
    own = case()
    assert len(own.scorer.score(own.table(1000, partitions=8), "text").take(5)) == 5
    assert own.sizes() == [5]


def test_a_preview_waits_for_one_round_of_batches(case):
    own = case()
    own.scorer.score(own.table(100, partitions=4), "text").show(4)
    assert own.sizes() == [5]
    last = own.scorer.score(own.table(100, first=100), "text").where(f"score = '{answer_to('row 199')}'")
    assert [row.id for row in last.take(1)] == [199]
    assert own.sizes() == [5, 100]


@CHAT
def test_queries_that_share_the_folder_pay_once(case, api):
    own = case(api)
    own.desk.most_lines, own.desk.hours = 25, 0.3
    tables = [own.table(40, first, partitions=1) for first in (0, 20)]
    with ThreadPoolExecutor() as threads:
        list(threads.map(own.assert_answers, tables))
    own.assert_billed_once(60)
    own.assert_nothing_is_left()


def test_a_budget_is_checked_before_anything_is_submitted(case):
    own = case(maxTokens=100, budgetCost=0.012)
    own.desk.most_lines = 5
    with fails("budget", r"may take up to 0\.0\d+ of budgetCost \(0\.012\)"):
        own.scorer.submit(own.table(20), "text")
    with fails("budget", "Set maxTokens"):
        own.scorer.option("maxTokens", None).submit(own.table(2), "text")
    assert own.desk.steps == []
    own.desk.most_lines = 100
    # A pending batch holds its reserve, and one that is collected only its cost.
    own.scorer.submit(own.table(10), "text")
    with fails("budget", "budgetCost"):
        own.scorer.submit(own.table(10, first=10), "text")
    own.assert_answers(own.table(10))
    own.assert_answers(own.table(20))
    own.assert_billed_once(20)


@pytest.mark.release
def test_azures_ways_and_a_key_that_changes_during_the_wait(case, tmp_path):
    import sluice

    own, key = case(), tmp_path / "key"
    url = f"{own.origin}/openai/deployments/m/chat/completions?api-version=1"
    scorer = sluice.Scorer(url, **own.options, batchApi=True, header={"api-key": f"file:{key}"})
    own.desk.is_azure, own.desk.key = True, "the-first-key"
    key.write_text("a-wrong-key")
    with fails("status", r"files answered 401\. Check the credentials.*\*\*\*") as failure:
        scorer.submit(own.table(), "text")
    assert "a-wrong-key" not in str(failure.value)

    def rotate(step):
        if step == "after create":
            key.write_text(second := "the-second-key")
            own.desk.key = second

    key.write_text(own.desk.key)
    own.desk.on_step = rotate
    own.assert_answers(own.table(), scorer)
    own.assert_nothing_is_left()
    assert not any(b"-key" in file.read_bytes() for file in own.folder.rglob("*") if file.is_file())


def test_forget_erases_a_row_from_a_pending_batch(case):
    own = case()
    own.scorer.submit(own.table(), "text")
    own.scorer.forget(own.table(1, first=7), "text")
    kept = features_in(own, own.records()[0].rglob("*.parquet"))
    assert kept == {f"row {i}" for i in range(20) if i != 7}
    own.assert_answers(own.table(5))
    stored = own.score(own.table(), own.scorer.option("cacheMode", "only"))
    assert [row.id for row in stored if row.score is None] == [7]


@pytest.mark.release
def test_features_of_every_kind_wait_in_the_folder_unchanged(case):
    prompt = "{n} {x} {d} {t} {m} {s} {v} {nothing}"
    plain, batched = case(prompt=prompt, onNull="send"), case(prompt=prompt, onNull="send", cacheBy="id")
    columns = ["id n", "float(id / 3) x", "decimal(id) d", "timestamp'1500-01-02 03:04:05' t", "map('a b', id) m"]
    columns += ["struct(array(id, null) `a,b`, date'0001-01-01' c) s", "parse_json('{\"a\":1}') v", "null nothing"]
    table = plain.table(5).selectExpr("id", *columns, "unhex('89504E470D0A1A0A00') picture")
    answers = [
        [row.score for row in scorer.score(table, features).select("score").collect()]
        for scorer, features in [(plain.ordinary, table.columns[1:]), (batched.scorer, table.columns)]
    ]
    assert answers[0] == answers[1]
    assert len(set(answers[0])) == 5


def test_what_cannot_work_is_refused(case, spark):
    import sluice

    own, table = case(), case().table()
    url = own.origin + PATHS["chat"]
    mistakes = {
        "needs cache": sluice.Scorer(url, model="m", batchApi=True),
        "needs model": own.scorer.option("model", None),
        "is for openai-embeddings, openai-chat, openai-responses, anthropic": sluice.Scorer(own.origin, batchApi=True),
        "takes one URL": sluice.Scorer([url, url + "/"], **own.options, batchApi=True),
        "must end in /chat/completions": sluice.Scorer(
            own.origin, **own.options, batchApi=True, protocol="openai-chat"
        ),
        "either batchApi or serviceTier": own.scorer.option("serviceTier", "flex"),
        "either batchApi or repeatable": own.scorer.option("repeatable", False),
        "Set the options batchApi and cache": own.ordinary,
    }
    for words, scorer in mistakes.items():
        with pytest.raises(ValueError, match=words):
            scorer.submit(table, "text")
    with pytest.raises(ValueError, match="call submit in foreachBatch"):
        own.scorer.score(spark.readStream.format("rate").load().selectExpr("string(value) text"), "text")
    own.desk.faults = {"upload": [404]}
    with fails("status", "If this service has no batch API"):
        own.scorer.submit(table, "text")


@pytest.fixture(scope="module")
def ogx(tmp_path_factory):
    """In front of llama.cpp, with a chat model and one for embeddings."""
    directory, port = tmp_path_factory.mktemp("ogx"), free_port()
    with start("llama-chat", directory) as chat, start("llama", directory) as embedder:
        config = (ROOT / "tests/e2e/model_servers/ogx.yaml").read_text()
        values = {
            "CHAT_URL": chat.url("/v1"),
            "EMBEDDER_URL": embedder.url("/v1"),
            "DIRECTORY": directory,
            "PORT": port,
        }
        (directory / "ogx.yaml").write_text(re.sub("|".join(values), lambda name: str(values[name[0]]), config))
        command = [CACHE / "python-ogx/bin/ogx", "run", "ogx.yaml", "--insecure"]
        with serve(command, port, directory, ready_path="/v1/health", env={"HOME": directory}) as server:
            yield server


@pytest.mark.release
@pytest.mark.parametrize("api", ["chat", "messages", "embeddings"])
def test_ogx_gives_the_answers_of_ordinary_requests(ogx, spark, tmp_path, api):
    import sluice

    model = "embedder/embedding" if api == "embeddings" else "chat/model.gguf"
    options = {"model": model, "onError": "keep", "details": True, "concurrency": 1, "batchSize": 1}
    if api != "embeddings":
        options |= {"system": "Answer with one word.", "maxTokens": 40, "params": {"temperature": 0}}
    if api == "chat":
        options |= {"labels": ["yes", "no"]}
    texts = ["Is Paris in France?", 'Is "ice" cold in Zürich?', "Is a dog a plant?", "Is it too long? " * 400]
    table = spark.createDataFrame(list(enumerate(texts)), "id int, text string")
    plain = sluice.Scorer(ogx.url(PATHS[api]), **options)
    scorer = plain.option("cache", tmp_path).option("batchApi", True).option("maxAttempts", 1)
    assert scorer.submit(table, "text") == 4
    assert [each["rows"] for each in scorer.batches()] == [4]
    *rows, too_long = scorer.score(table, "text").collect()
    assert (too_long.score, too_long.score_error.kind) == (None, "rejected")

    def facts(row):
        return row.score, row.score_error and row.score_error.kind, row.score_details.finishReason

    assert [facts(row) for row in rows] == [facts(row) for row in plain.score(table.where("id < 3"), "text").collect()]
    assert any(row.score for row in rows)
    assert scorer.batches() == []
    assert not list((ogx.log.parent / "files").glob("*"))
