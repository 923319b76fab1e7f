"""What the page's tabs share: actions by name, and the messages that they leave."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from hf_mrc.errors import InputError, Note

Method = TypeVar("Method", bound=Callable[..., Any])


def action(method: Method) -> Method:
    """Lets the page call a method. One that returns a path has that file downloaded."""
    method.is_action = True  # type: ignore[attr-defined]
    return method


class Tab:
    name: ClassVar[str]

    def __init__(self) -> None:
        self.lock = threading.RLock()  # Held while the tab is changed or drawn.
        self.notes: list[str] = []
        self.problem: Note | None = None
        self.typed: dict[str, str] = defaultdict(str)  # What the tab's boxes hold, by their names.
        self.retyped: dict[str, str] = {}  # What the page has yet to put into them.

    @property
    def is_busy(self) -> bool:
        return False

    @property
    def actors(self) -> list[object]:
        """Whose actions the page may call."""
        return [self]

    def act(self, name: str, **arguments: Any) -> Path | None:
        """Messages stay until the next action. Looking is none."""
        if name not in ("look", "reopen"):
            self.notes, self.problem = [], None
        with self.reporting():
            for actor in self.actors:
                if hasattr(getattr(type(actor), name, None), "is_action"):
                    return getattr(actor, name)(**arguments)
            raise InputError("That cannot be done now. Another window may have changed the page.")
        return None

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problem = error.note
        except OSError as error:  # Its file's name would be one of the temporary folder.
            self.problem = Note(error.strerror or str(error))
        except Exception:
            self.problem = Note("That failed through a fault of hf-mrc. Its terminal has the details.")
            raise

    def note(self, text: str) -> None:
        self.notes.append(text)

    def type(self, **values: str) -> None:
        self.typed |= values
        self.retyped |= values

    def close(self) -> None:
        """Ends what the tab has running."""

    @action
    def look(self) -> None:
        """Changes nothing."""

    @action
    def reopen(self) -> None:
        """The page was loaded."""

    @action
    def dismiss(self) -> None:
        """Only clears the messages."""
