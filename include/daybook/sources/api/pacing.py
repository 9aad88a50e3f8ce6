"""Keeps calls within a vendor's rate limits, without slowing a run that fits inside them."""

import time
from collections import deque


class Pacer:
    """`limits` maps a number of seconds to the most calls that any such stretch may hold. For one thread."""

    def __init__(self, limits: dict[float, int]) -> None:
        self._recent = {seconds: deque[float](maxlen=calls) for seconds, calls in limits.items()}

    def wait(self) -> None:
        for seconds, calls in self._recent.items():
            if len(calls) == calls.maxlen:
                time.sleep(max(0, calls[0] + seconds - time.monotonic()))
        for calls in self._recent.values():
            calls.append(time.monotonic())
