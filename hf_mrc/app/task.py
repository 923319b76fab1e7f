"""Long work in a thread of its own, which the page can watch and stop."""

import threading
import time
from collections.abc import Callable


class Stopped(Exception):
    """Ends a task's work at the user's wish."""


class Task:
    def __init__(self, title: str, work: Callable[["Task"], None]) -> None:
        self.is_stopping = False
        self.begin(title)
        self._thread = threading.Thread(target=work, args=(self,), daemon=True)
        self._thread.start()

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self._began)

    def begin(self, title: str) -> None:
        """The next step, of a size that is not yet known."""
        self.title, self.done, self.total, self._began = title, 0, 0, time.monotonic()

    def advance(self, done: int, total: int) -> None:
        self.done, self.total = done, total

    def end_if_stopped(self) -> None:
        if self.is_stopping:
            raise Stopped

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)
