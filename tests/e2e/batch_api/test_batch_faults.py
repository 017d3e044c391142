"""A provider that refuses, loses and damages things."""

import re
import shutil

import pytest

from harness.batch_checks import BOTH, CHAT, MESSAGES, NEVER, fails, refuse, slow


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
