import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from support import Daemon


@pytest.fixture
def folder():
    """Shorter than pytest's own, to leave room for the path of a socket."""
    path = Path(tempfile.mkdtemp(prefix="gb-test-"))
    yield path
    shutil.rmtree(path)


@pytest.fixture
def start(folder):
    """Starts daemons, each of which must exit cleanly at the end."""
    daemons = []

    def start_one(*settings, **options):
        daemons.append(Daemon(folder / str(len(daemons)), *settings, **options))
        return daemons[-1]

    yield start_one
    for each in daemons:
        if each.process.returncode is None:
            each.stop()


@pytest.fixture
def daemon(start):
    return start()


@pytest.fixture(scope="session")
def digits():
    """Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak."""
    from sklearn.datasets import load_digits

    return np.ascontiguousarray(load_digits().data, np.float32)
