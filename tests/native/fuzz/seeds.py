"""Writes a good reply of each kind into the directory given, for the fuzzer to start from."""

import gzip
import struct
import sys
import zlib
from pathlib import Path

# Their places in the registry.
RAW, KSERVE, TENSORFLOW, MLFLOW, EMBEDDINGS, JSON, CSV, REST, CHAT, RESPONSES, ANTHROPIC, CONVERSE, RERANK = range(13)
DECISIONS = 13
LIST, STRUCT, INDEX, SINGLE, PATH, TRITON, METADATA = 1, 2, 4, 8, 16, 64, 128
TENSORS = (
    b'{"outputs":[{"name":"p","datatype":"FP32","shape":[2,2],%s},{"name":"c","datatype":"BYTES","shape":[2],%s}]}'
)
SIZE = b'"parameters":{"binary_data_size":%d}'
MODEL = b'{"name":"kserve","version":"0.16.0","max_batch_size":4,"input":[{"name":"b","optional":true}],"inputs":[%s]}'
INPUTS = b'{"name":"a","datatype":"UINT8","shape":[-1,1]},{"name":"b","datatype":"FP16","shape":[-1,-1,2]}'
SEEDS = [
    (RAW, LIST, struct.pack("<4f", 1, 2, 3, 4)),
    (KSERVE, STRUCT | INDEX, TENSORS % (b'"data":[[0.1,NaN],[null,1e3]]', b'"data":["a","b"]')),
    (KSERVE, STRUCT | LIST, TENSORS % (SIZE % 16, SIZE % 9) + b"\0" + struct.pack("<4fIcI", 1, 2, 3, 4, 1, b"a", 0)),
    (KSERVE, METADATA | TRITON, MODEL % INPUTS),
    (KSERVE, METADATA, MODEL % b'{"name":"x","datatype":"BF16","shape":[-1]}'),
    (TENSORFLOW, STRUCT | LIST, b'{"outputs":{"p":[[1,2],[3,-Infinity]],"c":["\\u00e9\\n",true]}}'),
    (MLFLOW, 0, b'{"predictions":[{"0":0.3},{"0":9007199254740992}]}'),
    (EMBEDDINGS, LIST, b'{"data":[{"index":1,"embedding":"AACAPwAAAEA="},{"index":0,"embedding":[1,2]}]}'),
    (JSON, SINGLE | PATH | STRUCT, b'{"r":[{"p":0.5,"c":"error"}]}'),
    (CSV, STRUCT, b'p,c\r\n1.5,"a,""b"\r\nTrue,\r\n'),
    (CSV, 0, b"1,nan"),
    (CHAT, LIST, b'{"choices":[{"message":{"content":"```json\\n{\\"answer\\":[1]}```"},"finish_reason":"stop"}]}'),
    (RESPONSES, 0, b'{"status":"completed","output":[{"type":"message","content":[{"text":"1"}]}]}'),
    (ANTHROPIC, STRUCT, b'{"content":[{"type":"text","text":"{\\"p\\":1,\\"c\\":null}"}],"stop_reason":"end_turn"}'),
    (
        CONVERSE,
        0,
        b'{"output":{"message":{"content":[{"text":"1"}]}},"stopReason":"end_turn","usage":{"inputTokens":1}}',
    ),
    (RERANK, 0, b'{"results":[{"index":1,"relevance_score":1},{"index":0,"score":2}],"usage":{"total_tokens":9}}'),
    # Long enough for the vector kernels.
    (JSON, 0, b"0.125,-0.012345678901234567, 1.5e-7,0.0,19.99," * 6 + b"1"),
    (JSON, 0, b"AACAPwAAAEA+/z09" * 6),
]

for number, (protocol, options, body) in enumerate(SEEDS):
    Path(sys.argv[1], f"seed-{number}").write_bytes(bytes([protocol, 0, 1, options]) + body)

BOOLEAN, TEXT, LABELS, CONFIDENCE = 4, 5, 8, 6
TOKENS = (
    b'[{"token":"{\\"answer\\":\\"","logprob":0},{"token":"a","bytes":[97],"logprob":-0.5,"top_logprobs":'
    b'[{"token":"a","logprob":-0.5},{"token":"b\\"","logprob":-1}]},{"token":"\\"}","logprob":0}]'
)
ANSWER = b'"{\\"answer\\":\\"a\\"}"'
OUTPUT = b'{"status":"completed","output":[{"type":"message","content":[{"text":%s,"logprobs":%s}]}]}'
SURE = [
    (CHAT, TEXT, b'{"choices":[{"message":{"content":%s},"logprobs":{"content":%s}}]}' % (ANSWER, TOKENS)),
    (RESPONSES, TEXT, OUTPUT % (ANSWER, TOKENS)),
    (DECISIONS, TEXT, b'{"answers":[{"choice":"a","probabilities":[{"value":"a","probability":0.5}]}]}'),
    (DECISIONS, BOOLEAN, b'{"answers":{"answer":{"noul":0.5}},"usage":{"total_input_tokens":9}}'),
]
for number, (protocol, kind, body) in enumerate(SURE):
    start = bytes([protocol, kind, CONFIDENCE, LABELS if kind == TEXT else 0])
    Path(sys.argv[1], f"sure-{number}").write_bytes(start + body)

TIME = b'"2024-02-29T13:45:00.123456789+05:30"'
NESTED = [
    b"[[0.5,1],[null]]",
    b'[[["AAEC",{"b64":"_-8=\\n"}]]]',
    TIME,
    b"-0.150e+2",
    b'{"a":[1,{"b":"\\u00e9"}]}',
    b'{"1":["2024-02-29","Thu, 29 Feb 2024 00:00:00 GMT"],"2.0":null}',
    b'{"true":{"k":"2024-02-29 13:45"},"false":{}}',
    b'[{"d":1.25,"b":"AA==","s":{"l":[true,0]}},{}]',
]
for number, value in enumerate(NESTED):
    Path(sys.argv[1], f"nested-{number}").write_bytes(bytes([REST, 128 + number, 0, 0]) + value)
    listed = b'{"r":[{"s":[{"t":%s}]}]}' % value
    Path(sys.argv[1], f"listed-{number}").write_bytes(bytes([JSON, 128 + number, 0, PATH | 32]) + listed)


def http(status: int, body: bytes = b"", *headers: str) -> bytes:
    """It ends at the close, so that a change to its body need not come with one to its length."""
    return "\r\n".join([f"HTTP/1.1 {status} X", *headers, "", ""]).encode() + body


def ok(body: bytes, *headers: str) -> bytes:
    return http(200, body, *headers)


# The options of rest in exchanges.cpp, and then its others.
LOOKUP, POST, URL_COLUMN, POLL_HEADER, POLL_BODY, FORM = 1, 2, 3, 32, 64, 128
LINK, NEXT_URL, CURSOR, LAST_ID, PAGE, OFFSET = range(4, 28, 4)
TEXTS, UNDER_R, CONDITIONS, NULL_ON, HEAD = 2, 4, 8, 16, 32
DATE = "Date: Tue, 14 Nov 2023 22:00:00 GMT"
THROTTLED = b'{"error":{"errors":[{"reason":"rateLimitExceeded"}],"code":"x"}}'
CURSORS = [ok(b'{"r":[1],"meta":{"next":"a b","has_more":true}}'), ok(b'{"r":[],"meta":{"next":"a b"}}')]
BUSY = ok(b'{"state":"busy","usage":{"prompt_tokens":3,"total_tokens":3,"total_input_tokens":3}}')
QUOTAS = [
    ["x-ratelimit-remaining-tokens: 5", "x-ratelimit-reset-tokens: 1m0.5s", "x-ratelimit-limit-tokens: 9"],
    ["anthropic-ratelimit-requests-remaining: 1", "anthropic-ratelimit-requests-reset: 2023-11-14T22:13:30Z"],
    ["X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 1700000009", "retry-after-ms: 20"],
    ['RateLimit: "a";r=5;t=3', 'RateLimit-Policy: "a";q=9', "Retry-After: 1.5"],
    ["RateLimit: limit=9, remaining=5, reset=3", "Retry-After: Tue, 14 Nov 2023 22:00:09 GMT", DATE],
]
EXCHANGES = [
    # Pages.
    (REST, LINK, LIST, [ok(b"[1]", 'Link: </u?p=0>; rel=prev, <?p=2>; rel="next"'), ok(b"[2]")]),
    (REST, NEXT_URL, LIST | UNDER_R, [ok(b'{"r":[1],"links":{"next":"https://cdn.example/2"}}'), ok(b'{"r":[2]}')]),
    (REST, NEXT_URL, LIST | UNDER_R, [ok(b'{"r":[1],"a":{"Next":"/2"}}'), ok(b'{"r":[1],"page":1,"total_pages":2}')]),
    *[(REST, CURSOR | how, LIST | UNDER_R, CURSORS) for how in (0, POST, POST | FORM, URL_COLUMN)],
    (REST, LAST_ID | LOOKUP, UNDER_R, [ok(b'{"r":[{"id":1,"v":2}]}'), ok(b'{"r":[]}')]),
    (REST, PAGE | POST, LIST | NULL_ON, [ok(b"[1]"), ok(b"[2]"), http(404)]),
    (REST, OFFSET, LIST | UNDER_R, [ok(b'{"r":[1,2],"total":3}'), ok(b'{"r":[3]}'), ok(b'{"r":[]}')]),
    # A lookup whose second half shows that the first reply was cut short.
    (REST, LOOKUP, 0, [ok(b'[{"id":0,"v":1},{"id":1.0,"v":2}]'), ok(b'{"2":{"v":1},"3":{"v":2}}'), ok(b"[]")]),
    # Redirects and polls.
    (REST, 0, 0, [http(302, b"", "Location: //a.files.example/x/../y?z#f"), http(307, b"", "Location: /b"), ok(b"1")]),
    (REST, URL_COLUMN, 0, [http(301, b"", f"Location: {url}") for url in ("b", "http://[::1]:8/", "//192.0.2.1/")]),
    (REST, POST, 0, [http(303, b"", "Location: https://api.example/job"), http(202), ok(b"1")]),
    (REST, POST | POLL_HEADER, 0, [http(202, b"", "Operation-Location: /j"), ok(b'{"status":"Running"}'), ok(b"1")]),
    (REST, POST | POLL_BODY, CONDITIONS, [http(201, b'{"job":{"url":"/j"}}'), BUSY, ok(b'{"e":[[1.0]]}')]),
    # The judge.
    (REST, 0, 0, [http(429, b"", *headers) for headers in QUOTAS]),
    (REST, 0, UNDER_R, [ok(THROTTLED), ok(b'{"r":1,"status":"OVER_QUERY_LIMIT"}'), http(403, b"Rate limit")]),
    (CHAT, 0, TEXTS, [ok(b'{"choices":[{"error":{"code":502}}]}'), http(500, b"", "x-should-retry: false")]),
    (CHAT, 0, 0, [http(400, b'{"error":{"message":"response_format json_schema is not supported"}}')]),
    (JSON, 0, 0, [http(400, b"{}", "x-amzn-ErrorType: a#ThrottlingException:b")]),
    (JSON, 0, 0, [http(424, b'{"OriginalStatusCode":400,"OriginalMessage":"no","LogStreamArn":"a"}')]),
    (JSON, 0, 0, [ok(gzip.compress(b"[1,2,3,4]", mtime=0), "Content-Encoding: gzip")]),
    (JSON, 0, 0, [ok(zlib.compress(THROTTLED, level=0), "Content-Encoding: deflate")]),
    (CSV, 0, 0, [ok(b"<!DOCTYPE html>", "Content-Type: text/html"), ok(b"1\n2\n3\n4"), ok(b"1\n2\n3\n4")]),
    *[(protocol, 0, CONDITIONS, [BUSY]) for protocol in (CHAT, RESPONSES, ANTHROPIC, CONVERSE, RERANK)],
    (EMBEDDINGS, 0, CONDITIONS | LIST, [BUSY]),
    (DECISIONS, 0, CONDITIONS | TEXTS, [BUSY]),
    (REST, 0, TEXTS, [ok(b'"\xe9"', "Content-Type: application/json; charset=latin1")]),
    # Framing.
    (REST, 0, 0, [http(100) + ok(b"1;a=b\r\n1\r\n0\r\nT: 1\r\n\r\n", "Transfer-Encoding: chunked")]),
    (REST, 0, 0, [b"HTTP/1.0 200\r\nContent-Length: 1\r\n\r\n1", ok(b"", "Content-Length: 9999")]),
    (REST, 0, 0, [b"\x15\x03\x01\0\2\2\x46" * 2, b"SSH-2.0-server\r\n\r\n"]),
    (REST, 0, HEAD, [ok(b"", "Content-Length: 5")]),
]
for number, (protocol, rest, options, replies) in enumerate(EXCHANGES):
    start = bytes([128 + protocol, rest, 6, options])
    Path(sys.argv[1], f"exchange-{number}").write_bytes(start + b"\f".join(replies))
