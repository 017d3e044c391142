"""Chat and decisions on scripted services that refuse, keep quotas and bill as the hosted ones do."""

import zlib

import openai
import pytest

from billing_app import PRICES, confidence_for
from harness.model_servers import ANTHROPIC, OPENAI, RESPONSES, Job, texts, with_jobs
from harness.servers import call

KEEP = {"onError": "keep", "details": "true"}


def hosted(name, query, server="hosted", **options):
    """A job for each service, with counts of its own."""
    paths = {"openai": OPENAI, "anthropic": ANTHROPIC}
    return with_jobs(
        **{key: Job(server, f"/{name}-{key}{path}", query, ["text"], options) for key, path in paths.items()}
    )


@pytest.fixture
def counts(request, result):
    return call(result.server.url("/" + request.node.callspec.params["result"].path.split("/")[1]))


ERRORS = {
    "long": ("rejected", "400"),
    "filter": ("rejected", "filter"),
    "cut": ("reply", "Once upon a"),
    "refuse": ("reply", "I can't help with that."),
    "withhold": ("reply", "answer"),
    "chatter": ("reply", "About seven"),
}


@hosted("odd", texts([*ERRORS, "fence", "plain"] * 5), outputType="int", **KEEP)
def test_each_refusal_is_its_rows_error_and_is_sent_once(result, counts):
    for row in result.rows:
        if row["text"] in ERRORS:
            kind, words = ERRORS[row["text"]]
            assert (row["score"], row["score_error"]["kind"]) == (None, kind)
            assert words in row["score_error"]["message"]
        else:
            assert row["score"] == {"fence": 7, "plain": zlib.crc32(b"plain") % 2**20}[row["text"]]
    assert counts["requests"] == len(result.rows) == 40


@hosted("broke", texts(["broke"] * 50), **KEEP)
def test_an_empty_account_fails_the_job_at_once(result, counts):
    assert "current quota" in result.error or "credit balance" in result.error
    assert counts["requests"] == 1


UNEVEN = "select concat(id, repeat(' word', cast(exp(id * 7 % 60 / 10) as int))) text from range(0, 120, 1, 2)"


@hosted("quota", UNEVEN, server="hosted-quota", **KEEP)
def test_a_stated_quota_of_tokens_is_kept_with_no_option(result, counts):
    assert [row["score_error"] for row in result.rows] == [None] * 120
    assert counts["throttled"] <= 2
    assert counts["requests"] == 120 + counts["throttled"]


RUBRIC = "Mind the rule.\n" * 667
PRICED = KEEP | {f"price.{kind}": price for kind, price in PRICES.items()}
BILLING_APIS = {"anthropic": ANTHROPIC, "chat": OPENAI, "responses": RESPONSES, "converse": "/model/{}/converse"}


def tickets(rows, partitions=2, ending="''"):
    text = f"concat(id, repeat(' word', 100 + int(id) * 37 % 200), {ending})"
    return f"select id, {text} text from range(0, {rows}, 1, {partitions})"


def billed(name, query, apis=tuple(BILLING_APIS), model="new", features=("text",), estimate=False, **options):
    """Jobs by their account's name. An option that is None is left out."""

    def job(api):
        own = PRICED | {"system": RUBRIC, "model": None if api == "converse" else model} | options
        path = f"/{name}-{api}{BILLING_APIS[api].format(model)}"
        chosen = {key: value for key, value in own.items() if value is not None}
        return Job("hosted-billing", path, query, list(features), chosen, estimate=estimate)

    return {f"{name}-{api}": job(api) for api in apis}


def checksum(*turns):
    return str(zlib.crc32("".join(f"\n<{role}> {text}" for role, text in turns).encode()))


def unmarked_cost(counts):
    return (counts["inputTokens"] * PRICES["input"] + counts["answers"] * 10 * PRICES["output"]) / 1e6


@with_jobs(
    **billed("system", tickets(60), concurrency=32, outputType="string"),
    **billed("template", tickets(60), concurrency=32, system=None, prompt=RUBRIC + "Ticket: {text}"),
)
def test_one_request_fills_the_prompt_cache_and_the_model_reads_the_same_prompt(request, result, counts):
    is_system = "system" in request.node.callspec.id
    for row in result.rows:
        turns = (
            [("system", RUBRIC), ("user", row["text"])] if is_system else [("user", f"{RUBRIC}Ticket: {row['text']}")]
        )
        assert row["score"] == checksum(*turns)
    assert counts["requests"] == 60
    # Each of the two tasks may ask whether the server bills writes, before one of them has read the answer.
    assert counts["writes"] <= (
        3 if "chat" in request.node.callspec.id or "responses" in request.node.callspec.id else 1
    )
    assert counts["cachedInputTokens"] >= 55 * 2000
    assert counts.get("stored", 0) == 0


@with_jobs(
    **{name: job for rows in (1, 2, 3) for name, job in billed(f"few{rows}", tickets(rows, 1), ["anthropic"]).items()}
)
def test_a_few_rows_cost_no_more_than_without_marks(result, counts):
    assert counts["cost"] <= unmarked_cost(counts) * (1 if len(result.rows) == 1 else 0.75) + 1e-9


@with_jobs(**billed("old", tickets(20), model="old", maxAttempts=1, concurrency=8, onError="fail"))
def test_a_server_that_refuses_marks_answers_every_row(result, counts):
    assert [row["score"] for row in result.rows] == [
        checksum(("system", RUBRIC), ("user", row["text"])) for row in result.rows
    ]
    assert counts["answers"] == 20
    assert counts["requests"] <= 20 + 8


UNLUCKY = tickets(80, ending="case id % 10 when 3 then ' cut' when 7 then ' empty' else '' end")


@with_jobs(
    **billed("exact", UNLUCKY, ["anthropic"]),
    **billed("flex", UNLUCKY, ["chat", "responses", "converse"], serviceTier="flex"),
)
def test_the_cost_is_the_services_own_bill(request, result, counts):
    assert sum(row["score_error"] is not None for row in result.rows) == 16
    assert counts["answers"] == 80 + 8
    assert (counts["requests"] > counts["answers"]) == ("flex" in request.node.callspec.id)
    # Bedrock does not say how much of the output is reasoning.
    names = ["cost", "inputTokens", "cachedInputTokens"] + ["reasoningTokens"] * (
        "converse" not in request.node.callspec.id
    )
    for name in names:
        assert result.stats[name] == pytest.approx(counts[name], abs=1e-8)
        assert sum(row["score_details"][name] for row in result.rows) == pytest.approx(counts[name], abs=1e-8)


REPEATS = f"select text from ({tickets(400)}) union all select text from ({tickets(100)})"


@with_jobs(**billed("estimate", REPEATS, ["anthropic", "chat"], estimate=True, cache="$DIRECTORY/answers"))
def test_an_estimate_counts_both_caches(result, counts):
    assert (result.estimate["requests"], counts["answers"]) == (400, 400)
    assert result.estimate["cost"] == pytest.approx(counts["cost"], rel=0.05)


@with_jobs(**billed("capped", tickets(2000), ["anthropic", "responses"], budgetCost=0.15, maxTokens=20, concurrency=32))
def test_a_budget_in_money_is_nearly_used_and_never_passed(result, counts):
    assert "budgetCost (0.15)" in result.error
    assert 0.1 < counts["cost"] <= 0.15


FILES = "select 'What is it?' text, array(cast('%PDF-1.7 /Type /Page' as binary), x'89504e47'{}) files"


@with_jobs(
    **billed("pdf", FILES.format(""), ["anthropic", "responses"], features=["text", "files"]),
    **billed(
        "audio", FILES.format(", cast('RIFF1234WAVE' as binary)"), ["chat", "converse"], features=["text", "files"]
    ),
)
def test_the_makers_packages_take_documents_and_audio(request, result, counts):
    assert result.rows[0]["score_error"] is None
    assert (
        counts["files"]
        == {
            "pdf-anthropic": ["document", "image"],
            "pdf-responses": ["input_file", "input_image"],
            "audio-chat": ["file", "image_url", "input_audio"],
            "audio-converse": ["audio", "document", "image"],
        }[request.node.callspec.id]
    )


EXAMPLES = """array(struct('user' role, repeat('Pay me. ', 600) content), struct('assistant' role, 'billing' content),
    struct('user' role, 'It crashed.' content), struct('assistant' role, 'bug' content)) examples"""


@with_jobs(
    **billed(
        "examples",
        f"select text, {EXAMPLES} from ({tickets(20, 1)})",
        ["anthropic", "responses"],
        features=["examples", "text"],
        system="Sort it.",
        labels="billing,bug",
    )
)
def test_examples_are_wrapped_and_cached(result, counts):
    shown = [("user", "Pay me. " * 600), ("assistant", '{"answer":"billing"}')]
    shown += [("user", "It crashed."), ("assistant", '{"answer":"bug"}')]
    for row in result.rows:
        wanted = int(checksum(("system", "Sort it."), *shown, ("user", row["text"])))
        assert row["score"] == ["billing", "bug"][wanted % 2]
    assert counts["cachedInputTokens"] >= 17 * 1200


SURE = {"labels": "billing,bug,other", "confidence": "true", "system": "Sort it."}


@with_jobs(**billed("sure", tickets(6), ["chat", "responses"], model="sure", **SURE))
def test_the_makers_package_takes_the_request_for_log_probabilities(result):
    assert len(result.rows) == 6
    for row in result.rows:
        wanted = int(checksum(("system", "Sort it."), ("user", row["text"])))
        assert row["score_details"]["confidence"] == pytest.approx(confidence_for(wanted))


DECIDERS = {"systemone": "/v1/systemone", "gemini": "/v1/decisions", "openai": "/v1/decisions"}
QUESTION = {"system": "Sort it.", "prompt": "Ticket: {text}", "confidence": "true", "maxTokens": 5}
TEAMS = ["billing", "bug", "other"]


def decided(name, query, makers=tuple(DECIDERS), estimate=False, **options):
    """Jobs by their account's name. The model is named after its maker."""

    def job(maker):
        own = PRICED | QUESTION | {"model": maker} | options
        return Job("hosted-decisions", f"/{name}-{maker}{DECIDERS[maker]}", query, ["text"], own, estimate=estimate)

    return {f"{name}-{maker}": job(maker) for maker in makers}


def ask_decider(maker, origin, text, labels):
    """Each answer's probability, as the maker's client reads it. None if there is no answer."""
    asked = {"instructions": QUESTION["system"]}
    if maker == "openai":
        choice = {"type": "choice", "choices": [{"value": label} for label in labels]}
        (answer,) = (
            openai.OpenAI(base_url=f"{origin}/v1", api_key="none")
            .decisions.create(
                model=maker, input=text, questions=[asked | (choice if labels else {"type": "predicate"})]
            )
            .answers
        )
        if answer.type == "choice":
            return {each.value: each.probability for each in answer.probabilities}
        return None if answer.type == "refusal" else {True: answer.probability, False: 1 - answer.probability}
    questions = {
        "q": asked | ({"type": "choice", "criteria": dict.fromkeys(labels, "")} if labels else {"type": "noul"})
    }
    if maker == "gemini":
        from google import genai

        with genai.Client(api_key="none", http_options={"base_url": origin, "api_version": "v1"}) as client:
            answers = client.decisions.create(model=maker, input=text, questions=questions).answers
    else:
        from typesafe_sdk import TypeSafeClient

        with TypeSafeClient(api_key="none", base_url=origin) as client:
            answers = client.system_one(text, questions, model=maker).answers
    if not answers:
        return None
    return answers["q"].probabilities if labels else {True: answers["q"].noul, False: 1 - answers["q"].noul}


CASES = texts(["Pay me.", 'It "crashed" in Zürich.', "Hello", "Thanks!", "Please refuse"])


@with_jobs(**decided("choice", CASES, labels=",".join(TEAMS)), **decided("whether", CASES, outputType="boolean"))
def test_decisions_and_their_bill_equal_the_makers(request, result, counts):
    options = request.node.callspec.params["result"].options
    maker, labels = options["model"], TEAMS if "labels" in options else []
    for row in result.rows:
        odds = ask_decider(maker, result.server.url("/client"), f"Ticket: {row['text']}", labels)
        if odds is None:
            assert (row["score"], row["score_error"]["kind"]) == (None, "reply")
        else:
            assert row["score"] == max(odds, key=odds.get)
            assert row["score_details"]["confidence"] == pytest.approx(max(odds.values()))
    assert sum(row["score"] is None for row in result.rows) == (maker != "systemone")
    assert counts["answers"] == 5
    # Only Google's own host shows its shape beforehand.
    assert (counts["requests"] > 5) == (maker == "gemini")
    assert (result.stats["inputTokens"], result.stats["cost"]) == (counts["inputTokens"], pytest.approx(counts["cost"]))


@with_jobs(**decided("plan", REPEATS, ["systemone"], True, outputType="boolean", cache="$DIRECTORY/decisions"))
def test_decisions_are_estimated_and_cached(result, counts):
    assert (len(result.rows), result.estimate["requests"], counts["answers"]) == (500, 400, 400)
    assert result.estimate["cost"] == pytest.approx(counts["cost"], rel=0.05)


@with_jobs(**decided("purse", tickets(200), ["openai"], outputType="boolean", budgetCost=0.03))
def test_decisions_keep_to_a_budget(result, counts):
    assert "budgetCost (0.03)" in result.error
    assert 0.02 < counts["cost"] <= 0.03
