"""Adds OpenAI's files and batches, Anthropic's Message Batches and embeddings to billing_app, on a fast clock.

A line is served as that would serve its request, at half the price. The makers' own packages check each request, and
write each batch, file and result. A test that runs it in its own process scripts an account through its `Desk`.
"""

import argparse
import base64
import contextlib
import email.message
import itertools
import json
import random
import re
import struct
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qs

import openai.types
from anthropic.types.messages import MessageBatch, MessageBatchIndividualResponse, batch_create_params

import billing_app as billing
from billing_app import Account, Json, Refusal, check

# A day passes in about four seconds.
SPEED = 20_000
HOUR = 3600
NO_CREDIT = "Your credit balance is too low to access the Anthropic API."


def now() -> float:
    return 1.8e9 + (time.monotonic() - STARTED) * SPEED


def embeddings_api(account: Account, request: Json) -> str:
    check(request, openai.types.EmbeddingCreateParams)
    data, tokens = [], sum(len(text.split()) for text in request["input"])
    for index, text in enumerate(request["input"]):
        checksum = zlib.crc32(text.encode())
        packed = struct.pack("<2f", checksum % 1000 / 7, len(text)) * (request.get("dimensions", 2) // 2)
        data.append({"object": "embedding", "index": index, "embedding": base64.b64encode(packed).decode()})
        account.prompts[checksum] += 1
    share = 0.5 if billing.in_batch.get() else 1
    account.counts.update(answers=len(data), billionths=round(1e3 * billing.PRICES["input"] * tokens * share))
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return json.dumps({"object": "list", "model": request["model"], "data": data, "usage": usage})


STARTED = time.monotonic()
billing.APIS["embeddings"] = embeddings_api


@dataclass
class Batch:
    id: str
    api: str
    requests: list[tuple[str, Json]]
    tokens: int
    created: float
    input_file: str = ""
    is_refused: bool = False
    status: str = ""  # once it has ended
    counts: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    results: dict[str, bytes] = field(default_factory=dict)


@dataclass
class Desk:
    """One account's files and batches, and its script."""

    account: Account
    hours: float = 0.01
    # The share of its lines that each of the next batches serves before it expires.
    expiring: list[float] = field(default_factory=list)
    queue_tokens: float = float("inf")
    most_lines: int = 100_000
    has_credit: bool = True
    is_azure: bool = False
    key: str | None = None
    # May refuse a line's request.
    on_line: Callable[[Json], None] = lambda _: None
    # May change a result file's lines.
    on_results: Callable[[list[bytes]], list[bytes]] = lambda lines: lines
    # For a step, such as "create": what befalls its next requests. A status refuses one, "drop" hangs up before the
    # work, "lose" after it, and "cut" in the middle of the reply. Bytes come with a 200 in place of the work.
    faults: dict[str, list[str | int | bytes]] = field(default_factory=dict)
    # Hears of each step, before and after its work.
    on_step: Callable[[str], None] = lambda _: None

    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    batches: dict[str, Batch] = field(default_factory=dict)
    # All that were ever created, and each step with its time.
    created: list[Batch] = field(default_factory=list)
    steps: list[tuple[str, float]] = field(default_factory=list)
    lock: threading.RLock = field(default_factory=threading.RLock)
    numbers: Iterator[int] = field(default_factory=itertools.count)

    def catch_up(self) -> None:
        with self.lock:
            for batch in self.running():
                if batch.is_refused:
                    batch.status = "failed"
                elif now() >= batch.created + self.hours * HOUR:
                    self.end(batch, *(("expired", self.expiring.pop(0)) if self.expiring else ("completed", 1)))

    def running(self) -> list[Batch]:
        return [batch for batch in self.batches.values() if not batch.status]

    def add(self, api: str, requests: list[tuple[str, Json]], size: int, input_file: str = "") -> Batch:
        ids = [name for name, _ in requests]
        if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]{1,64}", name) for name in ids):
            raise Refusal(400, "custom_id is not valid")
        if len(ids) > min(self.most_lines, 50_000 if input_file else 100_000) or size > 256e6:
            raise Refusal(413, "The batch is too large.")
        batch = Batch(f"batch_{next(self.numbers)}", api, requests, size // 4, now(), input_file)
        batch.is_refused = sum(each.tokens for each in [batch, *self.running()]) > self.queue_tokens
        if batch.is_refused and not input_file:
            raise Refusal(429, "This request would exceed your batch queue's limit.")
        self.batches[batch.id] = batch
        self.created.append(batch)
        return batch

    def end(self, batch: Batch, status: str, share: float) -> None:
        batch.status, lines = status, defaultdict(list)
        for place, (name, request) in enumerate(batch.requests):
            code, body = self.serve(batch.api, request) if place < share * len(batch.requests) else (0, {})
            kind = "succeeded" if code == 200 else "errored" if code else status.replace("lled", "led")
            batch.counts[kind] += 1
            if batch.input_file:
                response = {"status_code": code, "request_id": "1", "body": body} if code else None
                error = None if code else {"code": f"batch_{status}", "message": "It was not served."}
                line = json.dumps({"custom_id": name, "response": response, "error": error}, separators=(",", ":"))
            else:
                result = {"type": kind} | ({"message" if code == 200 else "error": body} if code else {})
                line = MessageBatchIndividualResponse.model_validate({"custom_id": name, "result": result})
                line = line.model_dump_json(exclude_unset=True)
            lines["errors" if batch.input_file and code != 200 else "output"].append(line.encode() + b"\n")
        for kind, own in lines.items():
            random.Random(1).shuffle(own)
            batch.results[kind] = b"".join(self.on_results(own))
            if batch.input_file:
                self.files[f"file-{batch.id}-{kind}"] = (f"{kind}.jsonl", batch.results[kind])

    def serve(self, api: str, request: Json) -> tuple[int, Json]:
        token = billing.in_batch.set(True)
        try:
            if not self.has_credit:
                raise Refusal(400, NO_CREDIT) if api == "messages" else Refusal(429, "No quota.")
            self.on_line(request)
            return 200, json.loads(billing.APIS[api](self.account, request))
        except Refusal as refusal:
            kinds = {400: "invalid_request_error", 404: "not_found_error", 429: "rate_limit_error", 500: "api_error"}
            error = json.loads(refusal.body)["error"] | {"type": kinds[refusal.status]}
            if api == "messages":
                return refusal.status, {"type": "error", "error": error}
            return refusal.status, {"error": error | ({} if self.has_credit else {"code": "insufficient_quota"})}
        finally:
            billing.in_batch.reset(token)

    def shown(self, batch: Batch) -> Json:
        counts, is_new = batch.counts, now() < batch.created + 2 and not batch.status
        if not batch.input_file:
            time_of = datetime.fromtimestamp(batch.created, UTC)
            waiting = len(batch.requests) - sum(counts.values())
            shown = {kind: counts[kind] for kind in ("succeeded", "errored", "canceled", "expired")}
            own = {"id": batch.id, "type": "message_batch", "created_at": time_of, "expires_at": time_of}
            own |= {"processing_status": "ended" if batch.status else "in_progress"}
            model = MessageBatch.model_validate(own | {"request_counts": shown | {"processing": waiting}})
            return model.model_dump(mode="json")
        status = batch.status or ("validating" if is_new or batch.is_refused else "in_progress")
        own = {"id": batch.id, "object": "batch", "completion_window": "24h", "created_at": int(batch.created)}
        own |= {"endpoint": batch.api, "input_file_id": batch.input_file, "status": status}
        own["request_counts"] = {"total": len(batch.requests), "completed": counts["succeeded"]}
        own["request_counts"]["failed"] = counts["errored"]
        for kind, member in {"output": "output_file_id", "errors": "error_file_id"}.items():
            own[member] = f"file-{batch.id}-{kind}" if kind in batch.results else None
        if status == "failed":
            words = f"Enqueued token limit reached. Limit: {self.queue_tokens:,} enqueued tokens. Try again later."
            own["errors"] = {"data": [{"code": "token_limit_exceeded", "message": words}]}
        shown = openai.types.Batch.model_validate(own).model_dump(mode="json")
        return shown | ({"status": status.capitalize(), "request_counts": None} if self.is_azure else {})

    def shown_file(self, name: str, status: str = "processed") -> Json:
        own = {"id": name, "object": "file", "bytes": 1, "created_at": 0, "purpose": "batch", "status": "processed"}
        shown = openai.types.FileObject.model_validate(own | {"filename": self.files[name][0]})
        return shown.model_dump() | {"status": status}

    def upload(self, body: bytes, content_type: str) -> Json:
        header = email.message.Message()
        header["content-type"] = content_type
        before, purpose, file, after = (b"\r\n" + body).split(f"\r\n--{header.get_boundary()}".encode())
        head, _, content = file.partition(b"\r\n\r\n")
        name = re.search(rb'name="file"; filename="(.*\.jsonl)"', head)
        if (before, after) != (b"", b"--\r\n") or not purpose.endswith(b'"purpose"\r\n\r\nbatch') or not name:
            raise Refusal(400, "The form is not valid.")
        if len(content) > 100e6 or content.count(b"\n") > self.most_lines:
            raise Refusal(413, "The file is too large.")
        return self.shown_file(self.upload_of(name[1].decode(), content), "pending" if self.is_azure else "processed")

    def upload_of(self, name: str, content: bytes) -> str:
        self.files[own := f"file-{next(self.numbers)}"] = (name, content)
        return own

    def create(self, request: Json) -> Json:
        if self.is_azure and request["endpoint"].startswith("/v1"):
            raise Refusal(400, "The endpoint is not valid.")
        route = "/v1" * self.is_azure + request["endpoint"]
        check(request | {"endpoint": route}, openai.types.BatchCreateParams)
        if self.is_azure and "file" not in dict(self.steps):
            raise Refusal(400, "The file is not processed yet.")
        content = self.files[request["input_file_id"]][1]
        lines = [json.loads(line) for line in content.splitlines()]
        if {(line["method"], line["url"]) for line in lines} != {("POST", route)}:
            raise Refusal(400, "A line has another URL.")
        requests = [(line["custom_id"], line["body"]) for line in lines]
        return self.shown(self.add(route.split("/")[-1], requests, len(content), request["input_file_id"]))

    def create_messages(self, body: bytes) -> Json:
        request = json.loads(body)
        # What is wrong with a line's own request shows only in its result.
        least = {"model": "m", "max_tokens": 1, "messages": []}
        check(request | {"requests": [each | {"params": least} for each in request["requests"]]}, BatchParams)
        requests = [(each["custom_id"], each["params"]) for each in request["requests"]]
        return self.shown(self.add("messages", requests, len(body)))

    def cancel(self, batch: Batch) -> Json:
        if batch.status:
            raise Refusal(409, "It has ended.")
        self.end(batch, "cancelled", 0.5)
        return self.shown(batch)


BatchParams = batch_create_params.BatchCreateParams
desks: dict[str, Desk] = {}


def desk(name: str) -> Desk:
    with billing.lock:
        return desks.setdefault(name, Desk(billing.accounts[name]))


def page(items: list[Json], query: dict[str, list[str]]) -> Json:
    """The newest first, and so few that a client must turn pages."""
    ids, after = [each["id"] for each in reversed(items)], query.get("after", query.get("after_id"))
    rest = items[::-1][ids.index(after[0]) + 1 if after else 0 :]
    size = min(int(query.get("limit", [2])[0]), 2)
    return {"data": rest[:size], "has_more": len(rest) > size}


class Handler(billing.Handler):
    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def work(self, own: Desk, route: list[str], query: str, body: bytes) -> tuple[str, Callable[[], Json | bytes]]:
        """The step's name, and what does it."""
        if route[0] == "messages" and "anthropic-version" not in self.headers:
            raise Refusal(400, "anthropic-version is missing")
        match [self.command, *route]:
            case ["POST", "files"]:
                return "upload", lambda: own.upload(body, self.headers["content-type"])
            case ["GET", "files"]:
                return "list", lambda: page([own.shown_file(name) for name in own.files], parse_qs(query))
            case ["GET", "files", name]:
                return "file", lambda: own.shown_file(name)
            case ["GET", "files", name, "content"]:
                return "download", lambda: own.files[name][1]
            case ["DELETE", "files", name]:
                return "delete", lambda: {"id": name, "deleted": bool(own.files.pop(name))}
            case ["POST", "batches"]:
                return "create", lambda: own.create(json.loads(body))
            case ["POST", "messages", "batches"]:
                return "create", lambda: own.create_messages(body)
            case ["GET", *_, "batches"]:
                return "list", lambda: page([own.shown(each) for each in own.batches.values()], parse_qs(query))
            case ["GET", *_, "batches", name]:
                return "poll", lambda: own.shown(own.batches[name])
            case ["POST", *_, "batches", name, "cancel"]:
                return "cancel", lambda: own.cancel(own.batches[name])
            case ["GET", "messages", "batches", name, "results"]:
                return "download", lambda: own.batches[name].results["output"]
            case ["DELETE", "messages", "batches", name]:
                return "delete", lambda: {"id": own.batches.pop(name).id, "type": "message_batch_deleted"}
        raise Refusal(404, "There is no such route.")

    def serve(self, name: str, route: str, query: str) -> None:
        body, own = self.rfile.read(int(self.headers.get("content-length", 0))), desk(name)
        given = {self.headers.get(header) for header in ("authorization", "x-api-key", "api-key")}
        try:
            if own.key and not given & {own.key, f"Bearer {own.key}"}:
                raise Refusal(401, f"The key {given - {None}} is wrong.")
            if own.is_azure and "api-version=1" not in query:
                raise Refusal(404, "There is no such version.")
            step, work = self.work(own, route.split("/"), query, body)
            own.on_step(f"before {step}")
            with own.lock:
                own.steps.append((step, now()))
                fault = own.faults[step].pop(0) if own.faults.get(step) else None
                if isinstance(fault, int):
                    raise Refusal(fault, "It is scripted so.")
                own.catch_up()
                result = fault if fault == "drop" or isinstance(fault, bytes) else work()
            own.on_step(f"after {step}")
        except KeyError:
            self.reply(404, Refusal(404, "It is not here.").body)
        except Refusal as refusal:
            self.reply(refusal.status, refusal.body)
        else:
            self.answer(result, None if isinstance(fault, bytes) else fault)

    def answer(self, result: Json | bytes | None, fault: str | None) -> None:
        self.close_connection = fault is not None
        if fault in (None, "cut"):
            content = result if isinstance(result, bytes) else json.dumps(result).encode()
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(content))
            self.wfile.write(content[: len(content) // 2] if fault else content)

    def route(self, ordinary: Callable[[], None]) -> None:
        found = re.fullmatch(
            r"/([^/]+)/(?:openai/v1|openai|v1)/((?:files|(?:messages/)?batches)[^?]*)\??(.*)", self.path
        )
        self.serve(*found.groups()) if found else ordinary()

    def do_GET(self) -> None:
        self.route(super().do_GET)

    def do_POST(self) -> None:
        self.route(super().do_POST)

    def do_DELETE(self) -> None:
        self.route(lambda: self.reply(404, "{}"))


@contextlib.contextmanager
def serving() -> Iterator[str]:
    """Runs it in this process, and gives its origin."""
    ThreadingHTTPServer.request_queue_size = 4096
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with serving() as origin:
        print(origin.rpartition(":")[2], flush=True)
        threading.Event().wait()
