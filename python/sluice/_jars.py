from pathlib import Path

import pyspark

from sluice._errors import SluiceError

_JARS = Path(__file__).with_name("jars")


def jar_path() -> str:
    """The jar that suits the installed PySpark, for a cluster's configuration or for SQL's `ADD JAR`."""
    return str(jar_for(pyspark.__version__))


def jar_for(version: str) -> Path:
    if not version.startswith(("3.5.", "4.")):
        raise SluiceError(f"Sluice runs on Spark 3.5 and 4, and this is {version}. Use one of those.", "load")
    jars = sorted(_JARS.glob("sluice-spark4_*.jar" if version.startswith("4.") else "sluice-spark3.5_*.jar"))
    if not jars:
        raise SluiceError(f"There is no jar in {_JARS}. Install the package with pip, which builds it.", "load")
    return jars[-1]
