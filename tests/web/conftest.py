"""A stack that only notes what it is told."""

import numpy as np
import pytest


class Recorder(list):
    """Each call of a `Stack`, as a tuple of its name and arguments."""

    def __getattr__(self, name):
        return lambda *values: self.append((name, *(np.asarray(v).tolist() for v in values)))

    def take(self):
        calls = list(self)
        self.clear()
        return calls


@pytest.fixture
def stack():
    return Recorder()
