"""Labels product reviews and extracts facts from them, with two small language models on this machine."""

import json
import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.sql import SparkSession

import sluice
from launch import SPARK_SETTINGS

REVIEWS = [
    ("Great kettle", "I love this kettle. It boils fast and looks wonderful. 5 stars."),
    ("Broken toaster", "This toaster is terrible. It broke after two days. 1 star."),
    ("Lovely lamp", "The lamp is beautiful and gives a warm light. 5 stars."),
    ("Awful headphones", "I hate these headphones. The left side is dead. 2 stars."),
    ("Surprising mixer", "I feared that this mixer would be bad, but it is not. 4 stars."),
    ("Pretty clock", "The clock looks lovely. Sadly it never showed the right time. 2 stars."),
]


@contextmanager
def llama_server(size: str) -> Iterator[str]:
    """Gives its URL. It answers 503 while it loads the model, which Sluice waits out."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", os.environ[f"CHAT_MODEL_{size}"], "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "-c", "4096", "--offline", "--no-webui", "--log-disable"]) as server:
        try:
            yield f"http://127.0.0.1:{port}/v1/chat/completions"
        finally:
            server.terminate()


with llama_server("135M") as small, llama_server("360M") as large:
    spark = SparkSession.builder.config(map=dict(SPARK_SETTINGS)).getOrCreate()
    reviews = spark.createDataFrame(REVIEWS, "title string, body string")
    options: dict[str, Any] = {
        "params": {"temperature": 0},
        "maxTokens": 100,
        "onError": "keep",
        "budgetTokens": 10_000,
    }

    label = sluice.Scorer(small, prompt="Review: {body}\nIs this review positive or negative?", **options)
    label = label.option("labels", ["positive", "negative"]).option("confidence", True)
    # The large model gets only the reviews that the small one is unsure of.
    label = label.option("minConfidence", 0.8).option("fallback", {"url": large, "confidence": True})
    extract = sluice.Scorer(large, prompt="{title}\n{body}\nName the product, and how many stars it got.", **options)
    extract = extract.option("outputType", "product string NOT NULL, stars int NOT NULL").option("details", True)

    print("Labelling will take", json.dumps(label.estimate(reviews, "body")))
    scored = extract.score(label.score(reviews, "body", outputCol="mood"), ["title", "body"], outputCol="facts")
    scored = scored.persist()
    scored.select("title", "mood", "facts.*", "facts_details.outputTokens", "facts_error.kind").show(truncate=False)
    steps = scored.select("title", "mood_details.deployment", "mood_details.confidence")
    steps.show(truncate=False)
    for step, name in (("primary", "small"), ("fallback", "large")):
        print(f"The {name} model labelled {steps.where(steps.deployment == step).count()} reviews.")
