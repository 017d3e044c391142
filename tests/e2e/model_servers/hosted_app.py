"""Acts OpenAI's and Anthropic's chat APIs, with the reply types of their own packages.

The answer is a checksum of the last message, unless that is one of the words below. Each first part of a path, as in
/NAME/v1/messages, has a quota and counts of its own, which GET /NAME gives.
"""

import argparse
import json
import math
import random
import threading
import time
import zlib
from collections import Counter, defaultdict
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic.types
import openai.types
from openai.types.chat import ChatCompletion

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--seconds", type=float, nargs=2, default=(0.01, 0.03), help="the least and most for a request")
parser.add_argument("--workers", type=int, default=256)
parser.add_argument("--tokens-per-minute", type=int, default=10**9)
parser.add_argument("--first-share", type=float, default=1, help="of the quota, at the start")
parser.add_argument("--outage-ratio", type=float, default=0, help="the share of requests that get 503")
settings = parser.parse_args()

# The answer, and OpenAI's and Anthropic's reason for its end.
ENDINGS = {
    "cut": ("Once upon a", "length", "max_tokens"),
    "refuse": ("I can't help with that.", "stop", "refusal"),
    "withhold": ("", "content_filter", "refusal"),
    "fence": ('```json\n{"answer": 7}\n```', "stop", "end_turn"),
    "chatter": ("About seven, I think.", "stop", "end_turn"),
}
# OpenAI's status, code and message, and Anthropic's message with a 400.
REFUSALS = {
    "long": (400, "context_length_exceeded", "The maximum context length is 9 tokens.", "prompt is too long: 10 > 9"),
    "filter": (400, "content_filter", "The prompt was filtered.", "Output blocked by content filtering policy"),
    "broke": (429, "insufficient_quota", "You exceeded your current quota.", "Your credit balance is too low."),
}


class Account:
    def __init__(self):
        self.counts = Counter()
        self.left = settings.first_share * settings.tokens_per_minute
        self.counted_at = time.monotonic()

    def take(self, tokens, is_anthropic):
        """Whether the bucket held them, and the headers that say what is left."""
        limit, now = settings.tokens_per_minute, time.monotonic()
        self.left = min(limit, self.left + (now - self.counted_at) * limit / 60)
        self.counted_at = now
        fits = tokens <= self.left
        self.left -= tokens if fits else 0
        self.counts.update(tokens=tokens if fits else 0, throttled=not fits)
        reset = 60 * (1 - self.left / limit)
        name = "anthropic-ratelimit-input-tokens-{}" if is_anthropic else "x-ratelimit-{}-tokens"
        full_at = datetime.fromtimestamp(math.ceil(time.time() + reset), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        stated = {"limit": limit, "remaining": int(self.left), "reset": full_at if is_anthropic else f"{reset:.3f}s"}
        wait = {} if fits else {"retry-after": math.ceil((tokens - self.left) * 60 / limit)}
        return fits, {name.format(part): value for part, value in stated.items()} | wait


def error(is_anthropic, code, message):
    if is_anthropic:
        kind = "rate_limit_error" if code == "rate_limit_exceeded" else "invalid_request_error"
        return anthropic.types.ErrorResponse(type="error", error={"type": kind, "message": message}).model_dump_json()
    return json.dumps({"error": openai.types.ErrorObject(type=code, code=code, message=message).model_dump()}, indent=2)


def answer(is_anthropic, prompt, used_in, used_out):
    text, finish, stop = ENDINGS.get(prompt, (str(zlib.crc32(prompt.encode()) % 2**20), "stop", "end_turn"))
    if is_anthropic:
        usage = {"input_tokens": used_in - 2, "cache_read_input_tokens": 2, "output_tokens": used_out}
        content = [{"type": "text", "text": text}]
        return anthropic.types.Message(
            id="1", type="message", role="assistant", model="m", content=content, stop_reason=stop, usage=usage
        ).model_dump_json()
    message = {"role": "assistant", "refusal" if prompt == "refuse" else "content": text}
    usage = {"prompt_tokens": used_in, "completion_tokens": used_out, "total_tokens": used_in + used_out}
    choices = [{"index": 0, "message": message, "finish_reason": finish}]
    return ChatCompletion(
        id="1", object="chat.completion", created=0, model="m", choices=choices, usage=usage
    ).model_dump_json()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def reply(self, status, body, headers=None):
        self.send_response(status)
        for name, value in (
            (headers or {}) | {"content-type": "application/json", "content-length": len(body)}
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.reply(200, json.dumps(accounts[self.path.split("/")[1]].counts))

    def do_POST(self):
        prompt = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]["content"]
        self.reply(*self.serve(prompt, self.path.endswith("/messages")))

    def serve(self, prompt, is_anthropic):
        luck = random.Random(prompt)
        used_in, used_out = 8 + len(prompt) // 3, luck.randint(5, 100)
        with lock:
            account = accounts[self.path.split("/")[1]]
            account.counts.update(requests=1)
            if prompt in REFUSALS:
                status, code, *messages = REFUSALS[prompt]
                return 400 if is_anthropic else status, error(is_anthropic, code, messages[is_anthropic])
            if outages.random() < settings.outage_ratio:
                return 503, error(is_anthropic, "server_error", "Overloaded.")
            fits, headers = account.take(used_in + (0 if is_anthropic else used_out), is_anthropic)
        if not fits:
            return 429, error(is_anthropic, "rate_limit_exceeded", "Rate limit reached."), headers
        with workers:
            time.sleep(luck.uniform(*settings.seconds))
        return 200, answer(is_anthropic, prompt, used_in, used_out), headers


accounts = defaultdict(Account)
lock, workers, outages = threading.Lock(), threading.Semaphore(settings.workers), random.Random(1)
ThreadingHTTPServer.request_queue_size = 4096
server = ThreadingHTTPServer(("127.0.0.1", settings.port), Handler)
print(server.server_port, flush=True)
server.serve_forever()
