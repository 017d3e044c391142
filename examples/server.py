"""Serves a model over Sluice's `raw` protocol. To serve your own, change the two marked lines.

MODEL=model.joblib gunicorn --bind 127.0.0.1:8099 --workers 2 server:app
"""

import os

import joblib
import numpy as np
from flask import Flask, Response, request

app = Flask(__name__)
model = joblib.load(os.environ["MODEL"])  # yours: load the model once for each worker


@app.put("/score")
def score() -> Response:
    """Takes rows of little-endian float32 values, and answers with one float32 for each row, in order."""
    try:
        rows = np.frombuffer(request.get_data(), "<f4").reshape(-1, model.n_features_in_)
        scores = model.predict_proba(rows)[:, 1]  # yours: one score for each row
    except ValueError as error:
        # A 400 tells Sluice that the rows are at fault, so that it finds them and quotes this text.
        return Response(str(error), 400, mimetype="text/plain")
    return Response(scores.astype("<f4").tobytes(), mimetype="application/octet-stream")
