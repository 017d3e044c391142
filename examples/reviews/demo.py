"""Labels product reviews and extracts facts from them, with a small language model on this machine."""

import json
import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession

import sluice
from launch import SPARK_SETTINGS

REVIEWS = [
    ("Great kettle", "I love this kettle. It boils fast and looks wonderful. 5 stars."),
    ("Broken toaster", "This toaster is terrible. It broke after two days. 1 star."),
    ("Lovely lamp", "The lamp is beautiful and gives a warm light. 5 stars."),
    ("Awful headphones", "I hate these headphones. The left side is dead. 2 stars."),
]


@contextmanager
def llama_server() -> Iterator[str]:
    """Gives its URL. It answers 503 while it loads the model, which Sluice waits out."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "-m", os.environ["CHAT_MODEL"], "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen([*command, "-c", "4096", "--offline", "--no-webui", "--log-disable"]) as server:
        try:
            yield f"http://127.0.0.1:{port}/v1/chat/completions"
        finally:
            server.terminate()


with llama_server() as url:
    spark = SparkSession.builder.config(map=dict(SPARK_SETTINGS)).getOrCreate()
    reviews = spark.createDataFrame(REVIEWS, "title string, body string")
    model = sluice.Scorer(url, params={"temperature": 0}, maxTokens=100, onError="keep", budgetTokens=10_000)

    label = model.option("prompt", "Review: {body}\nIs this review positive or negative?")
    label = label.option("labels", ["positive", "negative"])
    extract = model.option("prompt", "{title}\n{body}\nName the product, and the number of stars that it got.")
    extract = extract.option("outputType", "product string NOT NULL, stars int NOT NULL").option("details", True)

    print("Labelling will take", json.dumps(label.estimate(reviews, "body")))
    scored = extract.score(label.score(reviews, "body", outputCol="mood"), ["title", "body"], outputCol="facts")
    scored.select("title", "mood", "facts.*", "facts_details.outputTokens", "facts_error.kind").show(truncate=False)
