"""Acts the chat APIs of Anthropic, OpenAI and Bedrock, and keeps a bill by the rules that they publish.

The makers' own packages check each request and write each reply. A word is a token. The answer is a checksum of the
prompt as the model would read it, unless the prompt's last word is one of ENDINGS. Each first part of a path, as in
/NAME/v1/messages, is an account with a cache and a bill of its own, which GET /NAME gives.

A model whose name has "old" in it has no prompt cache, and refuses its marks. Only one with "sure" in it
gives log probabilities.
One of OpenAI's with "small" in it costs a tenth.
"""

import argparse
import functools
import json
import math
import random
import threading
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import anthropic.types
import pydantic
from anthropic.types import message_create_params
from openai.types.chat import ChatCompletion, completion_create_params
from openai.types.responses import Response, response_create_params

Json = dict[str, Any]

# For a million tokens. Both makers charge 1.25 times the input for a write, a tenth for a read, and half for flex
# or a batch. A write that lasts an hour costs twice the input.
PRICES = {"input": 2, "cacheWrite": 2.5, "cachedInput": 0.2, "output": 10}
FEWEST_CACHED_TOKENS = 1024
ANSWER_TOKENS, REASONING_TOKENS, FILE_TOKENS = 6, 4, 1500
ENDINGS = ("cut", "empty")
in_batch = ContextVar("in_batch", default=False)


@dataclass
class Part:
    role: str
    text: str
    is_marked: bool = False
    file: str = ""
    lasts_an_hour: bool = False

    @property
    def tokens(self) -> int:
        return FILE_TOKENS if self.file else len(self.text.split())


@dataclass
class Used:
    text: str
    is_cut: bool
    tier: str
    input: int
    read: int
    written: int
    lasts_an_hour: bool
    checksum: int
    price_share: float
    output: int = ANSWER_TOKENS + REASONING_TOKENS

    @property
    def uncached(self) -> int:
        return self.input - self.read - self.written

    @property
    def cost(self) -> float:
        kinds = {"input": self.uncached, "cacheWrite": self.written, "cachedInput": self.read, "output": self.output}
        prices = PRICES | ({"cacheWrite": 2 * PRICES["input"]} if self.lasts_an_hour else {})
        share = self.price_share * (0.5 if self.tier == "flex" or in_batch.get() else 1)
        return sum(prices[kind] * tokens for kind, tokens in kinds.items()) / 1e6 * share


@dataclass
class Account:
    counts: Counter[str] = field(default_factory=Counter)
    # How often each was billed, by its checksum.
    prompts: Counter[int] = field(default_factory=Counter)
    cache: set[int] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    luck: random.Random = field(default_factory=lambda: random.Random(1))


accounts: defaultdict[str, Account] = defaultdict(Account)
lock = threading.Lock()
settings = argparse.Namespace(seconds=0.01)


class Refusal(Exception):
    def __init__(self, status: int, message: str, name: str = "") -> None:
        self.status, self.name = status, name
        self.body = json.dumps({"message": message} if name else {"error": {"message": message}})


@functools.cache
def adapter(params: type) -> pydantic.TypeAdapter[Any]:
    return pydantic.TypeAdapter(params)


def check(request: Json, params: type) -> None:
    def walk(value: object) -> None:
        """Pydantic checks an iterable's items only as they are read."""
        for item in value.values() if isinstance(value, dict) else value if isinstance(value, list | Iterator) else ():
            walk(item)

    try:
        walk(adapter(params).validate_python(request, extra="forbid"))
    except pydantic.ValidationError as error:
        raise Refusal(400, str(error)[:2000]) from None


def parts_of(messages: list[Json]) -> list[Part]:
    parts: list[Part] = []
    for message in messages:
        content = message["content"]
        for block in [{"text": content}] if isinstance(content, str) else content:
            if "cachePoint" in block:
                parts[-1].is_marked = True
            elif "text" not in block:
                parts.append(Part(message["role"], "", file=block.get("type") or next(iter(block))))
            elif not block["text"].strip():
                raise Refusal(400, "text content blocks must contain non-whitespace text")
            else:
                is_marked = "cache_control" in block or "prompt_cache_breakpoint" in block
                is_long = block.get("cache_control", {}).get("ttl") == "1h"
                parts.append(Part(message["role"], block["text"], is_marked, lasts_an_hour=is_long))
    return parts


def answer(account: Account, parts: list[Part], tier: str | None, schema: Json | None, price_share: float = 1) -> Used:
    # The prompt so far and its tokens, at each mark.
    whole, tokens, marks, role = "", 0, [], ""
    for part in parts:
        whole += ("" if part.role == role else f"\n<{part.role}> ") + part.file + part.text
        tokens, role = tokens + part.tokens, part.role
        marks += [(hash(whole), tokens)] if part.is_marked and tokens >= FEWEST_CACHED_TOKENS else []
    ending = whole.split()[-1]
    with lock:
        if tier == "flex" and account.luck.random() < 0.05:
            raise Refusal(429, "Resource Unavailable")
        read = max((length for start, length in marks if start in account.cache), default=0)
    # An entry is there only once its reply begins.
    time.sleep(0 if in_batch.get() else settings.seconds)
    checksum = zlib.crc32(whole.encode())
    text = str(checksum)
    if schema:
        labels = schema["properties"]["answer"].get("enum")
        text = json.dumps({"answer": labels[checksum % len(labels)] if labels else checksum % 1000})
    written = marks[-1][1] - read if marks else 0
    is_long = any(part.lasts_an_hour for part in parts)
    text = "" if ending == "empty" else text
    used = Used(text, ending == "cut", tier or "default", tokens, read, written, is_long, checksum, price_share)
    with lock:
        account.prompts[checksum] += 1
        account.cache.update(start for start, _ in marks)
        account.files.update(part.file for part in parts if part.file)
        account.counts.update(answers=1, writes=written > 0, inputTokens=tokens, cachedInputTokens=read)
        account.counts.update(reasoningTokens=REASONING_TOKENS, billionths=round(1e9 * used.cost))
    return used


def messages_api(account: Account, request: Json) -> str:
    check(request, message_create_params.MessageCreateParamsNonStreaming)
    system = [{"role": "system", "content": request["system"]}] if "system" in request else []
    if "old" in request["model"] and not all(isinstance(each["content"], str) for each in system):
        raise Refusal(400, "system: Input should be a valid string")
    schema = request.get("output_config", {}).get("format", {}).get("schema")
    used = answer(account, parts_of(system + request["messages"]), None, schema)
    usage = {
        "input_tokens": used.uncached,
        "output_tokens": used.output,
        "output_tokens_details": {"thinking_tokens": REASONING_TOKENS},
    }
    if "old" not in request["model"]:
        usage |= {"cache_read_input_tokens": used.read, "cache_creation_input_tokens": used.written}
    reply = {"id": "1", "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
    reply |= {
        "content": [{"type": "text", "text": used.text}],
        "stop_reason": "max_tokens" if used.is_cut else "end_turn",
    }
    return anthropic.types.Message.model_validate(reply).model_dump_json()


def openai_answer(account: Account, request: Json, messages: list[Json], schema: Json | None) -> Used:
    parts = parts_of(messages)
    if "old" in request["model"]:
        if "prompt_cache_options" in request or any(part.is_marked for part in parts):
            raise Refusal(400, "prompt_cache_options is not supported on this model")
    elif request.get("prompt_cache_options", {}).get("mode") != "explicit":
        parts[-1].is_marked = True
    return answer(account, parts, request.get("service_tier"), schema, 0.1 if "small" in request["model"] else 1)


def confidence_for(checksum: int) -> float:
    return 0.5 + checksum % 499 / 1000


def logprobs_of(used: Used, request: Json, schema: Json) -> list[Json] | None:
    """The label is one token, and the other labels share what is left of the probability."""
    if "sure" not in request["model"] or not used.text:
        return None

    def token(text: str, probability: float = 1) -> Json:
        return {"token": text, "bytes": list(text.encode()), "logprob": math.log(probability)}

    label, own = json.loads(used.text)["answer"], confidence_for(used.checksum)
    others = [each for each in schema["properties"]["answer"]["enum"] if each != label]
    choices = [token(label, own)] + [token(each, (1 - own) / len(others)) for each in others]
    places = [[token('{"answer": "')], choices, [token('"}')]]
    return [place[0] | {"top_logprobs": place[: request["top_logprobs"]]} for place in places]


def chat_api(account: Account, request: Json) -> str:
    check(request, completion_create_params.CompletionCreateParamsNonStreaming)
    schema = request.get("response_format", {}).get("json_schema", {}).get("schema")
    used = openai_answer(account, request, request["messages"], schema)
    usage = {
        "prompt_tokens": used.input,
        "completion_tokens": used.output,
        "total_tokens": used.input + used.output,
        "prompt_tokens_details": {"cached_tokens": used.read, "cache_write_tokens": used.written},
        "completion_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
    }
    message = {"role": "assistant", "content": used.text}
    choice = {"index": 0, "message": message, "finish_reason": "length" if used.is_cut else "stop"}
    if request.get("logprobs"):
        choice["logprobs"] = {"content": logprobs_of(used, request, schema)}
    reply = {"id": "1", "object": "chat.completion", "created": 0, "model": request["model"], "choices": [choice]}
    return ChatCompletion.model_validate(reply | {"usage": usage, "service_tier": used.tier}).model_dump_json()


def responses_api(account: Account, request: Json) -> str:
    check(request, response_create_params.ResponseCreateParamsNonStreaming)
    schema = request.get("text", {}).get("format", {}).get("schema")
    used = openai_answer(account, request, request["input"], schema)
    with lock:
        account.counts.update(stored=request.get("store", True))
    usage = {
        "input_tokens": used.input,
        "output_tokens": used.output,
        "total_tokens": used.input + used.output,
        "input_tokens_details": {"cached_tokens": used.read, "cache_write_tokens": used.written},
        "output_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
    }
    status = "incomplete" if used.is_cut else "completed"
    content = [{"type": "output_text", "text": used.text, "annotations": []}]
    if "message.output_text.logprobs" in request.get("include", []):
        content[0]["logprobs"] = logprobs_of(used, request, schema)
    output = [
        {"type": "reasoning", "id": "1", "summary": []},
        {"type": "message", "id": "2", "role": "assistant", "status": status, "content": content},
    ]
    reply = {"id": "1", "object": "response", "created_at": 0, "model": request["model"], "output": output}
    reply |= {"status": status, "incomplete_details": {"reason": "max_output_tokens"} if used.is_cut else None}
    reply |= {"parallel_tool_calls": False, "tool_choice": "auto", "tools": [], "service_tier": used.tier}
    return Response.model_validate(reply | {"usage": usage}).model_dump_json()


@functools.cache
def converse_operation() -> Any:
    import botocore.session

    return botocore.session.get_session().get_service_model("bedrock-runtime").operation_model("Converse")


def converse_api(account: Account, request: Json) -> str:
    from botocore.validate import ParamValidator

    report = ParamValidator().validate(request, converse_operation().input_shape)
    if report.has_errors():
        raise Refusal(400, report.generate_report(), "ValidationException")
    parts = parts_of([{"role": "system", "content": request.get("system", [])}, *request["messages"]])
    if "old" in request["modelId"] and any(part.is_marked for part in parts):
        words = "You invoked an unsupported model or your request did not allow prompt caching."
        raise Refusal(403, words, "AccessDeniedException")
    used = answer(account, parts, request.get("serviceTier", {}).get("type"), None)
    usage = {"inputTokens": used.uncached, "outputTokens": used.output, "totalTokens": used.input + used.output}
    reply = {
        "output": {"message": {"role": "assistant", "content": [{"text": used.text}]}},
        "stopReason": "max_tokens" if used.is_cut else "end_turn",
        "usage": usage | {"cacheReadInputTokens": used.read, "cacheWriteInputTokens": used.written},
        "serviceTier": {"type": used.tier},
        "metrics": {"latencyMs": 1},
    }
    assert not ParamValidator().validate(reply, converse_operation().output_shape).has_errors()
    return json.dumps(reply)


APIS = {"messages": messages_api, "completions": chat_api, "responses": responses_api, "converse": converse_api}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass

    def reply(self, status: int, body: str, error_name: str = "") -> None:
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body.encode())))
        if error_name:
            self.send_header("x-amzn-errortype", error_name)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self) -> None:
        with lock:
            account = accounts[self.path.split("/")[1]]
            bill = {**account.counts, "cost": account.counts["billionths"] / 1e9, "files": sorted(account.files)}
        self.reply(200, json.dumps(bill))

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        _, name, *_, model, api = self.path.split("/")
        with lock:
            account = accounts[name]
            account.counts.update(requests=1)
        try:
            self.reply(200, APIS[api](account, request | ({"modelId": model} if api == "converse" else {})))
        except Refusal as refusal:
            self.reply(refusal.status, refusal.body, refusal.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--seconds", type=float, help="until a reply begins")
    parser.parse_args(namespace=settings)
    ThreadingHTTPServer.request_queue_size = 4096
    server = ThreadingHTTPServer(("127.0.0.1", settings.port), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
