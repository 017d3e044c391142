"""The providers' batch APIs, on a scripted provider whose clock is fast. What was billed is counted there."""

import itertools
import json
import os
import random
import re
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import batch_app
from billing_app import Refusal
from harness import CACHE, ROOT
from harness.batches import FAST_CLOCK, PATHS, SESSION, Case, answer_to
from harness.jvm import conf_flags
from harness.model_servers import start
from harness.processes import executors_of, process_group, tail
from harness.servers import free_port, serve
from harness.session import local_session


def slow(*values):
    return [pytest.param(value, marks=pytest.mark.release) for value in values]


BOTH = pytest.mark.parametrize("api", ["chat", "messages"])
# Where the two kinds of API differ little.
CHAT = pytest.mark.parametrize("api", ["chat", *slow("messages")])
MESSAGES = pytest.mark.parametrize("api", [*slow("chat"), "messages"])
NEVER = 1e9
RUBRIC = "Mind this rule well.\n" * 300
SEED = os.environ.get("SLUICE_SEED", "1")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    """A task that fails runs again."""
    with local_session(tmp_path_factory.mktemp("batches"), "local[2,2]", SESSION) as session:
        yield session


@pytest.fixture(scope="module")
def origin():
    with batch_app.serving() as own:
        yield own


@pytest.fixture
def case(spark, origin, tmp_path):
    return lambda api="chat", **options: Case(spark, origin, tmp_path, api, **options)


def fails(kind, words):
    import sluice

    return pytest.raises(sluice.SluiceError, match=re.compile(words, re.DOTALL), check=lambda error: error.kind == kind)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def refuse(words, status=400, times=NEVER):
    """Refuses the lines that hold these words."""
    left = itertools.count()

    def on_line(request):
        if words in json.dumps(request) and next(left) < times:
            raise Refusal(status, f"It is refused, for {words.rstrip(chr(34))}.")

    return on_line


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


@MESSAGES
def test_only_the_rest_of_an_expired_or_cancelled_batch_goes_again(case, api):
    own = case(api)
    own.desk.hours = NEVER
    own.scorer.submit(own.table(40), "text")
    assert own.scorer.cancelBatches() == 1
    own.desk.hours, own.desk.expiring = 0.01, [0.25, 0]
    own.assert_answers(own.table(40))
    assert own.sizes() == [40, 20, 15, 15]
    own.assert_billed_once(40)
    own.assert_nothing_is_left()


@pytest.mark.release
def test_batches_that_serve_nothing_are_not_sent_for_ever(case):
    own = case()
    own.desk.expiring = [0] * 100
    with fails("timeout", "4 batches in a row came to nothing"):
        own.score(own.table())
    assert own.sizes() == [20] * 4


@CHAT
def test_the_rest_wait_while_the_queue_is_full(case, api):
    own = case(api)
    own.desk.queue_tokens, own.desk.hours = 900, 0.5
    assert own.scorer.submit(own.table(60), "text") == 60
    assert sum(own.sizes()) == 60
    own.assert_answers(own.table(60))
    assert 2 < len(own.sizes()) < 10
    own.assert_billed_once(60)
    own.assert_nothing_is_left()


@CHAT
def test_a_batch_that_is_too_large_is_cut(case, api):
    own = case(api)
    own.desk.most_lines = 12
    own.assert_answers(own.table(40))
    assert max(own.sizes()) <= 12
    own.assert_billed_once(40)
    own.assert_nothing_is_left()


@pytest.mark.release
@pytest.mark.parametrize(("api", "sizes"), [("embeddings", [50_000, 50_000, 500]), ("messages", [100_000, 500])])
def test_batches_are_cut_to_the_published_limits(case, api, sizes):
    own = case(api)
    own.desk.hours = NEVER
    assert own.scorer.submit(own.table(100_500, partitions=3), "text") == 100_500
    assert own.sizes() == sizes


@CHAT
def test_a_failed_line_is_judged_as_its_reply_would_be(case, api):
    own = case(api, onError="keep", details=True)
    faults = [refuse('row 1"'), refuse('row 2"', 500, times=1), refuse('row 3"', 429)]
    own.desk.on_line = lambda request: [fault(request) for fault in faults]
    scored = own.scorer.score(own.table(6), "text")
    rows = scored.collect()
    assert [row.score_details.attempts for row in rows] == [1, 1, 2, 4, 1, 1]
    errors = {row.id: row.score_error for row in rows if row.score is None}
    assert {i: (error.kind, error.status) for i, error in errors.items()} == {
        1: ("rejected", 400),
        3: ("rejected", 429),
    }
    assert "It is refused, for row 1." in errors[1].message
    assert scored.where("score is null").count() == 2
    assert own.sizes() == [6, 2, 1, 1]

    with fails("rejected", "Could not score the row with id '1'.*set onError=keep"):
        own.score(own.table(3), own.scorer.option("onError", "fail"))
    assert own.sizes()[4:] == [1]
    own.assert_billed_once(4)


@pytest.mark.release
@BOTH
def test_a_404_is_the_rows_fault_only_where_other_lines_pass(case, api):
    own = case(api, onError="keep")
    own.desk.on_line = refuse("row", 404)
    with fails("status", "Scoring failed: in the batch.*answered 404"):
        own.score(own.table())
    own.desk.on_line = refuse('row 1"', 404)
    for _ in range(2):
        errors = [(row.id, *row.score_error[:2]) for row in own.score(own.table()) if row.score is None]
        assert errors == [(1, "rejected", 404)]
    assert own.sizes() == [20, 20, 1]


@pytest.mark.release
def test_too_many_failed_lines_fail_the_job_and_the_answers_stay(case):
    own = case(onError="keep")
    own.desk.on_line = refuse("row 1")
    with fails("error-ratio", "maxErrorRatio"):
        own.score(own.table(1500, partitions=1))
    own.desk.on_line = lambda _: None
    own.assert_answers(own.table(1500))
    own.assert_billed_once(1500)


@MESSAGES
def test_an_empty_account_fails_the_job_and_blames_no_row(case, api):
    own = case(api, onError="keep")
    own.desk.has_credit = False
    with fails("status", "Scoring failed: in the batch batch_.*(credit balance|insufficient_quota)"):
        own.score(own.table())
    assert own.sizes() == [20]
    own.desk.has_credit, own.desk.faults = True, {"create": [402]}
    with fails("status", "answered 402. Check the account's balance"):
        own.score(own.table())
    own.assert_nothing_is_left()
    own.assert_answers(own.table())
    own.assert_billed_once(20)


@CHAT
def test_damaged_and_missing_lines_are_named_and_their_file_stays(case, api):
    own = case(api, onError="keep")
    own.desk.on_results = lambda lines: [lines[0], lines[1][:70] + b"\n", *lines[3:]]
    errors = [row.score_error for row in own.score(own.table()) if row.score is None]
    assert [error.kind for error in errors] == ["reply"] * 2
    for error in errors:
        assert re.search(
            r"batch batch_\d lack its line, [0-9a-f]{32}-\d+\. Damaged.*: line 2 of \S*batch_\d", error.message
        )
    assert (own.sizes(), own.count("download")) == ([20], 2)
    assert [name for name, _ in own.desk.files.values()] == ["output.jsonl"] or api == "messages"
    assert own.desk.batches


@CHAT
def test_a_batch_stays_until_its_lines_are_read(case, api):
    own = case(api, onError="keep")
    own.desk.faults = {"download": [b"", b"<html>Please log in.</html>"]}
    errors = [row.score_error for row in own.score(own.table())]
    (record,) = own.records()
    assert all(f"anew instead, delete file:{record}." in error.message for error in errors)
    own.assert_answers(own.table())
    own.assert_billed_once(20)
    own.assert_nothing_is_left()


@CHAT
def test_a_line_that_an_expired_batch_has_served_and_lacks_is_named_and_only_the_rest_go_again(case, api):
    own = case(api, onError="keep")
    own.desk.expiring = [0.5]
    lost = re.compile(rb'"custom_id":"[0-9a-f]{32}-1"')
    own.desk.on_results = lambda lines: [line for line in lines if len(own.sizes()) > 1 or not lost.search(line)]
    for _ in range(2):
        (error,) = [row.score_error for row in own.score(own.table()) if row.score is None]
        assert re.search(r"lack its line, [0-9a-f]{32}-1\.", error.message)
        assert own.sizes() == [20, 10]
    own.assert_billed_once(20)
    assert own.scorer.stats()["requests"] == 19
    shutil.rmtree(*own.records())
    own.assert_answers(own.table())
    assert own.sizes() == [20, 10, 1]


def test_a_batch_whose_rows_are_damaged_is_neither_deleted_nor_submitted_again(case):
    own = case()
    own.assert_answers(own.table(1, first=100))
    own.scorer.submit(own.table(), "text")
    segment = next(own.records()[0].rglob("*.parquet"))
    whole = segment.read_bytes()
    segment.write_bytes(whole[:-1])
    own.assert_answers(own.table(1, first=100))
    with fails("cache", f"{segment.name} is damaged. Restore it"):
        own.score(own.table())
    segment.write_bytes(whole)
    own.assert_answers(own.table())
    own.assert_billed_once(21)
    own.assert_nothing_is_left()


def test_a_batch_that_another_has_half_removed_is_let_go(case):
    own = case()
    own.desk.hours = NEVER

    def remove_half(step):
        if step == "after poll" and own.count("poll") == 1:
            for bucket in own.records()[0].glob("bucket=*"):
                shutil.rmtree(bucket)
            own.desk.hours = 0
            own.desk.catch_up()
            own.desk.files.clear()

    own.desk.on_step = remove_half
    own.assert_answers(own.table())
    own.assert_nothing_is_left()


@CHAT
@pytest.mark.parametrize("page", [b"<html></html>", *slow(b'{"data": [], "has_more": true}')])
def test_a_malformed_list_does_not_show_that_a_batch_is_not_there(case, api, page):
    own = case(api)
    own.desk.faults = {"create": ["lose"]}

    def spoil_lists(step):
        if step == "after create":
            own.desk.faults["list"] = [page] * 10

    own.desk.on_step = spoil_lists
    with fails("cache", "cannot tell what became of a batch.*answered with no list"):
        own.score(own.table())
    own.desk.faults = {}
    own.assert_answers(own.table())
    assert own.sizes() == [20]


@BOTH
@pytest.mark.parametrize("fault", ["lose", *slow("drop", 502, "cut")])
def test_no_lost_reply_costs_anything(case, api, fault):
    own = case(api)
    own.scorer.submit(own.table(10, first=100), "text")
    own.desk.faults = {
        "create": [fault],
        "upload": ["lose"],
        "poll": [503, "drop"],
        "download": ["cut"],
        "delete": ["lose"],
    }
    own.assert_answers(own.table(10).union(own.table(10, first=100)))
    assert own.sizes() == [10, 10]
    own.assert_billed_once(20)
    own.assert_nothing_is_left()


def test_a_task_that_runs_again_takes_up_its_batch(case):
    own = case(retryDeadline="10s")
    # The first attempt gives up after four of them.
    own.desk.faults = {"poll": [503] * 6}
    own.assert_answers(own.table())
    assert (own.sizes(), own.desk.faults["poll"]) == ([20], [])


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


def stranger_comes_with_a_create(own, lines):
    def on_step(step):
        if step == "before create":
            own.desk.on_step = lambda _: None
            request = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "theirs"}]}
            own.desk.add("messages", [(f"theirs-{i}", request) for i in range(lines)], 100)

    own.desk.on_step = on_step


def test_a_strangers_batch_is_not_taken_for_a_lost_one(case):
    own = case("messages")
    own.desk.faults = {"create": ["drop"]}
    stranger_comes_with_a_create(own, 20)
    own.assert_answers(own.table())
    assert list(own.desk.batches) == [own.desk.created[0].id]
    assert sorted(own.account.prompts.values()) == [1] * 20 + [20]


def test_where_nothing_tells_which_batch_it_is_the_job_stops_and_says_how_to_settle_it(case):
    own = case("messages")
    own.desk.faults = {"create": ["lose"]}
    stranger_comes_with_a_create(own, 20)
    for _ in range(2):
        with fails("cache", "cannot tell what became of a batch of 20 rows.*any of batch_1, batch_0") as failure:
            own.score(own.table())
    (record,) = own.records()
    assert f"""write {{"batch": "ITS_ID"}} to file:{record}/created.json""" in str(failure.value)
    assert [each["status"] for each in own.scorer.batches()] == ["unknown"]
    (record / "created.json").write_text('{"batch": "batch_1"}')
    own.assert_answers(own.table())
    assert own.sizes() == [20, 20]


def test_a_batch_that_another_account_cannot_see_is_not_submitted_again(case):
    own = case()
    own.desk.hours = NEVER
    own.scorer.submit(own.table(), "text")
    own.desk.faults = {"poll": [404]}
    with fails("cache", "shows no batch batch_1 to these credentials"):
        own.score(own.table())
    assert own.sizes() == [20]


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


def an_hour_passes(own):
    """So that the next task need not watch a dead one's file for a minute."""
    for file in own.folder.glob("*/_batches/_running/*"):
        os.utime(file, (0, 0))


@CHAT
@pytest.mark.parametrize("share", [0.06, *slow(1)])
def test_every_input_is_billed_once_wherever_the_disk_goes_away(case, spark, api, share):
    """From one of its changes on, the folder takes no more, as if the application had died there."""
    disk = spark._jvm.sluice.testing.FaultyDisk

    def run(changes):
        own = case(api)
        own.desk.expiring = [0.5]
        scorer, table = own.scorer.option("cache", f"faulty://{own.folder}"), own.table(8, partitions=1)
        disk.stopAfter(changes)
        try:
            own.score(table, scorer)
        except Exception as failure:
            if not re.search("the disk has stopped|could not be renamed", str(failure)):
                raise
        made = disk.resume()
        an_hour_passes(own)
        own.assert_answers(table)
        own.assert_billed_once(8)
        own.assert_nothing_is_left()
        return made

    steps = run(10**6)
    assert steps > 30
    for changes in random.Random(SEED).sample(range(steps), round(steps * share)):
        run(changes)


APPLICATION = """
import json, sys
import sluice
from pyspark.sql import SparkSession
url, options, rows, first, text = json.loads(sys.argv[1])
spark = SparkSession.builder.getOrCreate()
table = spark.range(first, first + rows, 1, 2).selectExpr("id", text + " text")
print("answers:", sluice.Scorer(url, **options).score(table, "text").where("score is not null").count())
status = open(f"/proc/{spark._jvm.ProcessHandle.current().pid()}/status").read()
print("peak:", status.split("VmHWM:")[1].split()[0])
"""


def application(own, rows, first=0, text="concat('row ', id)", master="local[2]", conf=None, **options):
    """Another application, which scores into the same folder, for a `with`."""
    import sluice

    script, log = own.folder.with_suffix(".py"), own.folder.with_suffix(f".{first}.log")
    script.write_text(APPLICATION)
    options = own.options | {"cache": str(own.folder), "batchApi": True} | options
    conf = {f"spark.{side}.extraJavaOptions": FAST_CLOCK for side in ("driver", "executor")} | (conf or {})
    command = [f"{os.environ['SPARK_HOME']}/bin/spark-submit", "--master", master, *conf_flags(conf), script]
    command.append(json.dumps([own.origin + PATHS[own.api], options, rows, first, text]))
    env = {"PYTHONPATH": os.path.dirname(sluice.__path__[0]), "SPARK_SCALA_VERSION": "2.13"}
    return process_group(command, log, env=env), log


@pytest.mark.release
@BOTH
def test_every_input_is_billed_once_wherever_the_application_is_killed(case, api):
    """At each kind of step, in its first batch or its second, and another application finishes the work."""
    chance = random.Random(SEED)
    steps = [
        f"{when} {step}"
        for step in ("upload", "list", "create", "poll", "download", "delete")
        for when in ("before", "after")
    ]
    for fatal in [step for step in steps if ("upload" if api == "messages" else "list") not in step]:
        own = case(api)
        own.desk.expiring = [chance.random()]
        seen, due, was_killed = itertools.count(), chance.randrange(2), threading.Event()
        group, log = application(own, 30)
        with group as process:

            def on_step(step, fatal=fatal, seen=seen, due=due, was_killed=was_killed, process=process):
                if step == fatal and next(seen) == due:
                    os.killpg(process.pid, signal.SIGKILL)
                    was_killed.set()

            own.desk.on_step = on_step
            process.wait(300)
            assert was_killed.wait(5), tail(log)
        # Once, the next application has to find out by itself that this one is dead.
        if (api, fatal) != ("messages", "after create"):
            an_hour_passes(own)
        own.assert_answers(own.table(30))
        own.assert_billed_once(30)
        own.assert_nothing_is_left()


@pytest.mark.release
def test_two_applications_share_the_folder_and_show_their_progress(case):
    own = case("messages")
    own.desk.hours, own.desk.most_lines = NEVER, 40
    group, log = application(own, 100, progress=None, conf={"spark.executor.heartbeatInterval": "1s"})
    with group as process, ThreadPoolExecutor() as threads:
        wait_until(lambda: own.desk.steps)
        query = threads.submit(own.assert_answers, own.table(100, first=50))
        wait_until(lambda: "the provider's batches have ended 0 of" in log.read_text() and sum(own.sizes()) >= 150)
        own.desk.hours = 0
        query.result()
        assert process.wait(300) == 0, tail(log)
    assert "answers: 100" in log.read_text()
    own.assert_billed_once(150)
    own.assert_nothing_is_left()


@pytest.mark.release
@pytest.mark.parametrize("fatal", ["upload", "create"])
def test_the_ready_job_outlives_its_executors(case, spark_line, tmp_path, fatal):
    """Its budget has no room for a reserve that dies with them."""
    own, home, log = case(), spark_line.home_in(tmp_path), tmp_path / "job.log"
    (tmp_path / "rows").mkdir()
    for part in range(2):
        (tmp_path / f"rows/{part}.csv").write_text("text\n" + "".join(f"row {i}\n" for i in range(part, 30, 2)))
    conf = conf_flags({"spark.executor.extraJavaOptions": FAST_CLOCK})
    command = [home / "bin/spark-submit", "--master", "local-cluster[2,1,1024]", *conf, spark_line.jar]
    command += ["--url", own.origin + PATHS["chat"], "--input", "rows", "--input-format", "csv"]
    command += ["--features", "text", "--output", "scored.csv"]
    command += [f"--option={each}" for each in ("model=m", "batchApi=true", f"cache={own.folder}", "budgetRequests=30")]
    with process_group(command, log, env=spark_line.env | {"SPARK_HOME": home}) as job:

        def on_step(step):
            if step == f"after {fatal}" and own.count(fatal) == 1:
                for executor in executors_of(job.pid):
                    os.kill(executor, signal.SIGKILL)
                an_hour_passes(own)

        own.desk.on_step = on_step
        assert job.wait(600) == 0, tail(log)
    lines = [line for part in (tmp_path / "scored.csv").glob("*.csv") for line in part.read_text().splitlines()[1:]]
    assert sorted(lines) == sorted(f"row {i},{answer_to(f'row {i}')}" for i in range(30))
    assert "requests: 30, through the provider's batch API" in log.read_text()
    assert (own.sizes(), own.count("list") > 0) == ([30], True)
    own.assert_billed_once(30)
    own.assert_nothing_is_left()


@pytest.mark.release
def test_memory_is_flat_at_ten_times_the_size(case):
    """The heap is fixed, and smaller than the large table or its results."""
    peaks = []
    for rows in (2_000, 20_000):
        own = case("embeddings", params='{"dimensions": 4096}')
        heap = {
            "spark.driver.memory": "512m",
            "spark.driver.extraJavaOptions": f"{FAST_CLOCK} -Xms512m -XX:+AlwaysPreTouch",
        }
        group, log = application(own, rows, text="concat(id, repeat('x', 27000))", conf=heap)
        with group as process:
            assert process.wait(900) == 0, tail(log)
        assert f"answers: {rows}" in log.read_text()
        own.assert_billed_once(rows)
        peaks.append(int(re.search(r"peak: (\d+)", log.read_text())[1]) // 1024)
        print(f"{rows} rows in batches of {own.sizes()}: {peaks[-1]} MiB at most")
        own.desk.created.clear()
        own.desk.batches.clear()
        shutil.rmtree(own.folder)
    assert peaks[1] < peaks[0] + 64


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
