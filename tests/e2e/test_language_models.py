"""Chat and rerank: on llama.cpp beside the makers' own clients, and on a scripted service for refusals and quotas."""

import json
import urllib.request
import zlib

import anthropic
import openai
import pytest

from harness.model_servers import Job, with_jobs

OPENAI, ANTHROPIC = "/v1/chat/completions", "/v1/messages"
KEEP = {"onError": "keep", "details": "true"}
# One at a time and uncached, since llama.cpp adds up in another order otherwise.
GREEDY = {"temperature": 0, "cache_prompt": False}
EXACT = KEEP | {"model": "m", "concurrency": 1, "params": json.dumps(GREEDY), "maxTokens": 40}
SYSTEM = "Answer with one word."
QUESTIONS = ["What is the capital of France?", 'Is "{ice}" cold in Zürich?', "Write a long story about a dog."]


def texts(values):
    return f"select explode(array({', '.join(f'string(x{text.encode().hex()!r})' for text in values)})) text"


def llama(path, values=QUESTIONS, **options):
    return Job("llama-chat", path, texts(values), ["text"], EXACT | {"system": SYSTEM, "prompt": "Q: {text}"} | options)


def call(url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)


def ask_openai(server, text, **more):
    client = openai.OpenAI(base_url=server.url("/v1"), api_key="none")
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": f"Q: {text}"}]
    reply = client.chat.completions.create(
        model="m", messages=messages, max_completion_tokens=40, extra_body=GREEDY, **more
    )
    (choice,) = reply.choices
    return choice.message.content, choice.finish_reason, reply.usage.prompt_tokens, reply.usage.completion_tokens


def ask_anthropic(server, text):
    client = anthropic.Anthropic(base_url=server.url(""), api_key="none")
    messages = [{"role": "user", "content": f"Q: {text}"}]
    reply = client.messages.create(model="m", system=SYSTEM, messages=messages, max_tokens=40, extra_body=GREEDY)
    used = reply.usage
    return (
        reply.content[0].text,
        reply.stop_reason,
        used.input_tokens + (used.cache_read_input_tokens or 0),
        used.output_tokens,
    )


def assert_same_answers(result, ask):
    for row in result.rows:
        text, *facts = ask(result.server, row["text"])
        assert [row["score_details"][name] for name in ("finishReason", "inputTokens", "outputTokens")] == facts
        if facts[0] in ("stop", "end_turn"):
            assert (row["score"], row["score_error"]) == (text, None)
        else:
            assert row["score"] is None
            assert " ".join(text.split()) in row["score_error"]["message"]
    assert {row["score"] is None for row in result.rows} == {True, False}


@with_jobs(openai=llama(OPENAI))
def test_answers_equal_the_openai_clients(result):
    assert_same_answers(result, ask_openai)


@with_jobs(anthropic=llama(ANTHROPIC))
def test_answers_equal_the_anthropic_clients(result):
    assert_same_answers(result, ask_anthropic)


@with_jobs(struct=llama(OPENAI, QUESTIONS[:2], outputType="sure boolean NOT NULL, cold boolean NOT NULL"))
def test_a_typed_answer_equals_the_clients(result):
    properties = {"sure": {"type": "boolean"}, "cold": {"type": "boolean"}}
    schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
    wanted = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}}
    for row in result.rows:
        assert row["score"] == json.loads(ask_openai(result.server, row["text"], response_format=wanted)[0])


@with_jobs(labels=llama(OPENAI, [QUESTIONS[0], "word " * 3000], labels="Paris, Rome"))
def test_labels_and_a_prompt_that_is_too_long(result):
    good, long = result.rows
    assert good["score"] in ("Paris", "Rome")
    assert (long["score_error"]["kind"], long["score_details"]["attempts"]) == ("rejected", 1)


DOCUMENTS = ["Pandas eat bamboo.", "Paris is the capital of France.", "The capital of Peru is Lima."]
PAIRS = f"select q, text from ({texts(DOCUMENTS)}) cross join (select explode(array('pandas', 'France')) q)"
LISTS = f"select q, collect_list(text) text from ({PAIRS}) group by q"


@with_jobs(
    pairs=Job("llama-rerank", "/v1/rerank", PAIRS, ["q", "text"]),
    lists=Job("llama-rerank", "/rerank", LISTS, ["q", "text"]),
)
def test_rerank_gives_each_document_its_own_score(result):
    def alone(query, document):
        return call(result.server.url("/rerank"), {"query": query, "texts": [document]})[0]["score"]

    assert len(result.rows) in (2, 6)
    for row in result.rows:
        is_list = isinstance(row["text"], list)
        wanted = [alone(row["q"], text) for text in row["text"]] if is_list else alone(row["q"], row["text"])
        assert row["score"] == pytest.approx(wanted, abs=0.01)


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
