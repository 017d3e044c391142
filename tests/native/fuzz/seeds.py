"""Writes a good reply of each kind into the directory given, for the fuzzer to start from."""

import struct
import sys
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
