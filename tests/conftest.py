import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of outside data sets."""
    if not os.environ.get("REGROW_DATA"):
        pytest.skip("REGROW_DATA is not set")
    return Path(os.environ["REGROW_DATA"]).resolve()
