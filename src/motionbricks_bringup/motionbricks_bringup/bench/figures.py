"""What the parts of the benchmark report."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Figure:
    """The median and the worst hundredth of some samples, and what they were measured `on`."""

    p50: float
    p99: float
    samples: int
    on: str

    @classmethod
    def of(cls, samples: ArrayLike, on: str, more_is_better: bool = False) -> "Figure":
        """Summarise `[N]` samples."""
        p50, p99 = np.percentile(np.asarray(samples), [50, 1 if more_is_better else 99]).round(3)
        return cls(float(p50), float(p99), np.size(samples), on)


def milliseconds(work: Callable[[], object]) -> float:
    """How long `work` takes by the wall clock."""
    started = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - started)
