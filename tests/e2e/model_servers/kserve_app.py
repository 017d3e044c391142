"""KServe with the input and output helpers that its stock scikit-learn runtime uses."""

import joblib
import kserve
import uvicorn
from kserve.utils.utils import get_predict_input, get_predict_response


class LoopbackConfig(uvicorn.Config):
    """KServe has no option for the address that it binds."""

    def __init__(self, *args, **options):
        super().__init__(*args, **options | {"host": "127.0.0.1"})


class Classifier(kserve.Model):
    def __init__(self, name, method):
        super().__init__(name)
        self.method = method
        self.ready = True

    def predict(self, payload, headers=None):
        return get_predict_response(payload, self.method(get_predict_input(payload)), self.name)


uvicorn.Config = LoopbackConfig
wine, patients = joblib.load("wine.joblib"), joblib.load("patients.joblib")
kserve.ModelServer().start(
    [
        Classifier("wine", wine.predict_proba),
        Classifier("patients", patients.predict_proba),
        # KServe knows no datatype for NumPy's own strings.
        Classifier("patient-labels", lambda rows: patients.predict(rows).astype(object)),
    ]
)
