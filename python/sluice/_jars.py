from pathlib import Path

import pyspark

from sluice._errors import SluiceError

_JARS = Path(__file__).with_name("jars")


def jar_path() -> str:
    """The jar that suits the installed PySpark, to put in `spark.jars` before the session starts."""
    version = pyspark.__version__
    if not version.startswith(("3.5.", "4.")):
        raise SluiceError(f"Sluice runs on PySpark 3.5 and 4, and this is {version}. Install one of those.", "load")
    jars = sorted(_JARS.glob("sluice-spark4_*.jar" if version.startswith("4.") else "sluice-spark3.5_*.jar"))
    if not jars:
        raise SluiceError(f"There is no jar in {_JARS}. Install the package with pip, which builds it.", "load")
    return str(jars[-1])
