"""What the tests of real and of scripted language models share."""

import json
import urllib.request

OPENAI, ANTHROPIC, RESPONSES = "/v1/chat/completions", "/v1/messages", "/v1/responses"
KEEP = {"onError": "keep", "details": "true"}


def texts(values):
    return f"select explode(array({', '.join(f'string(x{text.encode().hex()!r})' for text in values)})) text"


def call(url, body=None):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
        return json.load(reply)
