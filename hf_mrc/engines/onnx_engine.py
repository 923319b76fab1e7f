"""Runs a reader's graphs in ONNX Runtime, which starts quickly and compiles nothing."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from hf_mrc.engines.engine import Engine, Rated
from hf_mrc.graphs.session import Arrays, Session


class OnnxEngine(Engine):
    """`open_session` is called when a reading is first needed, with whether it is the contextual one."""

    def __init__(self, config: Any, open_session: Callable[[bool], Session]) -> None:
        self.config, self._open_session, self._lock = config, open_session, threading.Lock()
        self._sessions: dict[bool, Session] = {}

    def session(self, contextual: bool) -> Session:
        with self._lock:
            if contextual not in self._sessions:
                self._sessions[contextual] = self._open_session(contextual)
            return self._sessions[contextual]

    def logits(self, inputs: Arrays, contextual: bool) -> np.ndarray:
        return self.read(inputs, contextual).logits

    def read(self, inputs: Arrays, contextual: bool) -> Rated:
        start, end, *ratings = self.session(contextual)(inputs)
        return Rated(np.stack([start, end]), ratings[0] if ratings else None)
