"""Acts the decision models of System One, Gemini and OpenAI, with the accounts of billing_app.

The makers' own packages check each request and write each reply. At /decisions, a model whose name has "gemini" in it
takes Gemini's shape. A word is a token, and only input is billed. The probabilities come from a checksum of the
question and the input. An input that ends with "refuse" gets no answer, where the API has a way to say so.
"""

import argparse
import zlib
from http.server import ThreadingHTTPServer

from google.genai._gaos.types.decisions import CreateDecisionRequest, CreateDecisionResponse
from openai.types import Decision, DecisionCreateParams
from typesafe_sdk._schemas.models import SystemOneRequest, SystemOneResponse

import billing_app as billing
from billing_app import Account, Json, check

FREE_OUTPUT_TOKENS = 12


def decide(account: Account, instructions: str, text: str, labels: list[str]) -> tuple[dict[str, float], int]:
    """Each label's probability, the highest first, and the tokens."""
    weights = {label: 1 + zlib.crc32(f"{label}|{instructions}|{text}".encode()) % 997 for label in labels}
    tokens = len(f"{instructions} {text}".split()) + len(labels)
    with billing.lock:
        account.counts.update(answers=1, inputTokens=tokens, billionths=1000 * tokens * billing.PRICES["input"])
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    return {label: weights[label] / sum(weights.values()) for label in ranked}, tokens


def by_name(account: Account, questions: Json, text: str) -> tuple[Json, int]:
    ((name, question),) = questions.items()
    odds, tokens = decide(account, question["instructions"], text, list(question.get("criteria", ["yes", "no"])))
    own = {"noul": odds["yes"]} if question["type"] == "noul" else {"choice": next(iter(odds)), "probabilities": odds}
    return {name: {"type": question["type"], "confidence": max(odds.values())} | own}, tokens


def system_one_api(account: Account, request: Json) -> str:
    check(request, SystemOneRequest)
    answers, tokens = by_name(account, request["questions"], request["state"])
    # Its package does not say that this is a probability.
    answers = {name: answer | {"confidence": answer["confidence"] ** 2} for name, answer in answers.items()}
    usage = {"input_tokens": tokens, "output_tokens": FREE_OUTPUT_TOKENS}
    return SystemOneResponse(model=request["model"], answers=answers, usage=usage).model_dump_json()


def gemini_api(account: Account, request: Json) -> str:
    check(request, CreateDecisionRequest)
    answers, tokens = by_name(account, request["questions"], request["input"])
    is_blocked = request["input"].endswith("refuse")
    reply = {"prompt_feedback": {"block_reason": "safety"}} if is_blocked else {"answers": answers}
    usage = {"total_input_tokens": tokens, "total_tokens": tokens + FREE_OUTPUT_TOKENS}
    return CreateDecisionResponse.model_validate(reply | {"usage": usage}).model_dump_json(by_alias=True)


def openai_api(account: Account, request: Json) -> str:
    check(request, DecisionCreateParams)
    (question,) = request["questions"]
    labels = [choice["value"] for choice in question.get("choices", [])]
    odds, tokens = decide(account, question["instructions"], request["input"], labels or ["yes", "no"])
    answer = {"type": question["type"], "name": question.get("name")}
    if request["input"].endswith("refuse"):
        answer["type"] = "refusal"
    elif labels:
        answer |= {"choice": next(iter(odds)), "confidence": max(odds.values()) ** 2}
        answer["probabilities"] = [{"value": label, "probability": odds[label]} for label in labels]
    else:
        answer["probability"] = odds["yes"]
    usage = {
        "input_tokens": tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": FREE_OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens + FREE_OUTPUT_TOKENS,
    }
    return Decision.model_validate({"model": request["model"], "answers": [answer], "usage": usage}).model_dump_json()


def decisions_api(account: Account, request: Json) -> str:
    return (gemini_api if "gemini" in request["model"] else openai_api)(account, request)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    billing.APIS |= {"systemone": system_one_api, "decisions": decisions_api}
    ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), billing.Handler).serve_forever()
