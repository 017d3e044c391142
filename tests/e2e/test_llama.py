"""Chat and rerank on llama.cpp, beside the makers' own clients."""

import json
import math
import os

import anthropic
import openai
import pytest

from harness.model_servers import ANTHROPIC, OPENAI, RESPONSES, Job, texts, with_jobs
from harness.servers import call

KEEP = {"onError": "keep", "details": "true"}
# One at a time and uncached, since llama.cpp adds up in another order otherwise.
GREEDY = {"temperature": 0, "cache_prompt": False}
EXACT = KEEP | {"model": "m", "concurrency": 1, "params": json.dumps(GREEDY), "maxTokens": 40}
SYSTEM = "Answer with one word."
QUESTIONS = ["What is the capital of France?", 'Is "{ice}" cold in Zürich?', "Write a long story about a dog."]


def llama(path, values=QUESTIONS, **options):
    return Job("llama-chat", path, texts(values), ["text"], EXACT | {"system": SYSTEM, "prompt": "Q: {text}"} | options)


def ask_openai(server, text, prompt="Q: ", **more):
    client = openai.OpenAI(base_url=server.url("/v1"), api_key="none")
    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": prompt + text}]
    reply = client.chat.completions.create(
        model="m", messages=messages, max_completion_tokens=40, extra_body=GREEDY, **more
    )
    (choice,) = reply.choices
    return choice.message.content, choice.finish_reason, reply.usage.prompt_tokens, reply.usage.completion_tokens


def ask_anthropic(server, text, prompt="Q: "):
    client = anthropic.Anthropic(base_url=server.url(""), api_key="none")
    messages = [{"role": "user", "content": prompt + text}]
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


@with_jobs(responses=llama(RESPONSES))
def test_answers_equal_the_openai_clients_responses(result):
    client = openai.OpenAI(base_url=result.server.url("/v1"), api_key="none")
    for row in result.rows:
        reply = client.responses.create(
            model="m", instructions=SYSTEM, input=f"Q: {row['text']}", max_output_tokens=40, extra_body=GREEDY
        )
        used = row["score_details"]
        assert (used["inputTokens"], used["outputTokens"]) == (reply.usage.input_tokens, reply.usage.output_tokens)
        assert row["score"] == (reply.output_text if reply.usage.output_tokens < 40 else None)
    assert {row["score"] is None for row in result.rows} == {True, False}


# Long enough for a mark, in few tokens.
LONG_START = "Answer straightforwardly, notwithstanding misunderstandings.\n" * 18 + "Q: "
LONG = {"prompt": LONG_START + "{text}", "maxTokens": 40}


@with_jobs(
    long_openai=llama(OPENAI, [QUESTIONS[0]] * 4, **LONG), long_anthropic=llama(ANTHROPIC, [QUESTIONS[0]] * 4, **LONG)
)
def test_a_long_constant_start_changes_no_answer(request, result):
    ask = ask_openai if request.node.callspec.params["result"].path == OPENAI else ask_anthropic
    text, reason, used_in, used_out = ask(result.server, QUESTIONS[0], LONG_START)
    for row in result.rows:
        assert (row["score_details"]["inputTokens"], row["score_details"]["outputTokens"]) == (used_in, used_out)
        assert row["score"] == (text if reason in ("stop", "end_turn") else None)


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


REVIEWS = ["It broke in a day.", "I love it.", "It is a kettle."]


def sure_llama(path, system, **options):
    return llama(path, REVIEWS, system=system.replace("{", "{{").replace("}", "}}"), confidence="true", **options)


def share_of_label(tokens, label, labels):
    """At the token where two labels part, the share of the listed alternatives that go on as `label` does."""
    common = os.path.commonprefix(labels)  # noqa: RUF071 (these are no paths)
    parting = "".join(token.token for token in tokens).rindex(label) + len(common)
    before = ""
    for token in tokens:
        if len(before + token.token) > parting:
            break
        before += token.token

    def weight(own):
        wanted = (before + token.token)[:parting][len(before) :] + own[len(common) :]
        return sum(
            math.exp(other.logprob)
            for other in token.top_logprobs
            if other.token.strip() and wanted.strip().startswith(other.token.strip().lower())
        )

    assert all(weight(each) > 0 for each in labels)
    return weight(label) / sum(weight(each) for each in labels)


@with_jobs(
    sure=sure_llama(OPENAI, 'Answer {"answer": "good"} or {"answer": "bad"}.', labels="good,bad"),
    alike=sure_llama(OPENAI, 'Answer {"answer": "very good"} or {"answer": "very bad"}.', labels="very good,very bad"),
    whether=sure_llama(OPENAI, 'Is it good? Answer {"answer": true} or {"answer": false}.', outputType="boolean"),
)
def test_a_confidence_is_what_the_openai_clients_log_probabilities_give(request, result):
    options = request.node.callspec.params["result"].options
    labels = options.get("labels", "true,false").split(",")
    answer = {"type": "string", "enum": labels} if "labels" in options else {"type": "boolean"}
    schema = {"type": "object", "properties": {"answer": answer}, "required": ["answer"], "additionalProperties": False}
    client = openai.OpenAI(base_url=result.server.url("/v1"), api_key="none")
    for row in result.rows:
        (choice,) = client.chat.completions.create(
            model="m",
            messages=[
                {"role": "system", "content": options["system"].format()},
                {"role": "user", "content": f"Q: {row['text']}"},
            ],
            response_format={
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            },
            logprobs=True,
            top_logprobs=20,
            max_completion_tokens=40,
            extra_body=GREEDY,
        ).choices
        assert row["score"] == json.loads(choice.message.content)["answer"]
        wanted = share_of_label(choice.logprobs.content, str(row["score"]).lower(), labels)
        print(row["score"], row["score_details"]["confidence"], wanted)
        assert row["score_details"]["confidence"] == pytest.approx(wanted, abs=1e-3)
    assert len({row["score_details"]["confidence"] for row in result.rows}) == len(REVIEWS)


@with_jobs(unsure=sure_llama(RESPONSES, SYSTEM, labels="good,bad"))
def test_a_server_that_refuses_log_probabilities_fails_the_job_though_errors_are_kept(result):
    assert "refuses to give log probabilities" in result.error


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
