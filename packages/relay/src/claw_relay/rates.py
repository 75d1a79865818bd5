"""Token buckets that hold one minute's allowance."""

import time


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self._size = per_minute
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, key: str) -> float:
        """Zero if this one may pass, else the seconds until one may."""
        if not self._size:
            return 0
        now = time.monotonic()
        left, then = self._buckets.get(key, (self._size, now))
        left = min(self._size, left + (now - then) * self._size / 60)
        if left < 1:
            return round((1 - left) * 60 / self._size + 0.001, 3)
        self._buckets[key] = (left - 1, now)
        return 0

    def forget_idle(self) -> None:
        full_again = time.monotonic() - 60
        self._buckets = {key: bucket for key, bucket in self._buckets.items() if bucket[1] > full_again}
