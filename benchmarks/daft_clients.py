"""The same jobs in Daft: with its own functions, and with a UDF on aiohttp and orjson that is written for speed."""

import asyncio
import atexit
import os
import threading
from binascii import a2b_base64
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from itertools import batched
from typing import Any

import aiohttp
import orjson
import pyarrow as pa
import uvloop

# Daft reads these as it is imported. It must call nothing but the benchmark's own servers.
os.environ.update(DAFT_ANALYTICS_ENABLED="0", SCARF_NO_ANALYTICS="true", DO_NOT_TRACK="true", DAFT_PROGRESS_BAR="0")
os.environ.update(NO_PROXY="*", no_proxy="*", AWS_EC2_METADATA_DISABLED="true")

import daft

CONNECTIONS = 64
WIDTH = 1536
JSON = {"Content-Type": "application/json"}
UDF_ROWS = 5000

# From a column of texts to one of numbers.
type Query = Callable[[Any], Any]


def weighted_sum(query: Query, texts: list[str]) -> Callable[[], int]:
    table = daft.from_pydict({"row": [*range(len(texts))], "text": texts})
    numbers = query(daft.col("text"))
    weighted = (daft.col("row") * numbers.cast(daft.DataType.int64())).alias("total")
    return lambda: int(table.select(weighted).sum("total").to_pydict()["total"][0])


@cache
def client_of(_thread: int) -> tuple[asyncio.AbstractEventLoop, aiohttp.ClientSession]:
    """Kept from batch to batch, with its connections."""

    async def connect() -> aiohttp.ClientSession:
        return aiohttp.ClientSession(raise_for_status=True)

    loop = uvloop.new_event_loop()
    session = loop.run_until_complete(connect())
    atexit.register(lambda: loop.run_until_complete(session.close()))
    return loop, session


def fetch_all(
    ask: Callable[[aiohttp.ClientSession, Any], Awaitable[Any]], questions: Sequence[Any], connections: int
) -> list[Any]:
    loop, session = client_of(threading.get_ident())
    answers: list[Any] = [None] * len(questions)
    waiting = enumerate(questions)

    async def work() -> None:
        for row, question in waiting:
            async with await ask(session, question) as reply:
                answers[row] = orjson.loads(await reply.read())

    async def work_all() -> None:
        await asyncio.gather(*(work() for _ in range(connections)))

    loop.run_until_complete(work_all())
    return answers


def as_udf(function: Callable[[list[str]], Any], result: Any, rows: int = UDF_ROWS) -> Any:
    def apply(texts: Any) -> Any:
        return function(texts.to_pylist())

    return daft.func.batch(return_dtype=result, batch_size=rows)(apply)


def sizes(urls: Any) -> Any:
    return daft.functions.length(daft.functions.download(urls))


def lookups(start: str, ids: Any) -> Any:
    replies = daft.functions.download(daft.lit(start) + ids, max_connections=CONNECTIONS)
    record = daft.DataType.struct({"id": daft.DataType.int64()})
    return daft.functions.deserialize(replies.cast(daft.DataType.string()), "json", record)["id"]


def lookups_by_udf(start: str, ids: Any) -> Any:
    def look_up(own: list[str]) -> list[int]:
        return [user["id"] for user in fetch_all(lambda session, user: session.get(start + user), own, CONNECTIONS)]

    return as_udf(look_up, daft.DataType.int64())(ids)


def embeddings_by_udf(base: str, batch_size: int, texts: Any) -> Any:
    def ask(session: aiohttp.ClientSession, batch: Sequence[str]) -> Any:
        body = {"model": "m", "input": batch, "encoding_format": "base64"}
        return session.post(f"{base}/embeddings", data=orjson.dumps(body), headers=JSON)

    def embed(own: list[str]) -> Any:
        replies = fetch_all(ask, [*batched(own, batch_size)], 16)
        floats = b"".join(a2b_base64(item["embedding"]) for reply in replies for item in reply["data"])
        values = pa.Array.from_buffers(pa.float32(), len(own) * WIDTH, [None, pa.py_buffer(floats)])
        return pa.FixedSizeListArray.from_arrays(values, WIDTH)

    return as_udf(embed, daft.DataType.fixed_size_list(daft.DataType.float32(), WIDTH), 16 * batch_size)(texts)[0]


def answers_by_udf(base: str, texts: Any) -> Any:
    def ask(session: aiohttp.ClientSession, text: str) -> Any:
        body = {"model": "m", "messages": [{"role": "user", "content": text}]}
        return session.post(f"{base}/chat/completions", data=orjson.dumps(body), headers=JSON)

    def answer(own: list[str]) -> list[str]:
        return [reply["choices"][0]["message"]["content"] for reply in fetch_all(ask, own, CONNECTIONS)]

    return as_udf(answer, daft.DataType.string())(texts)
