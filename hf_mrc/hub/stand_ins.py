"""What a checkpoint's copy of the code has in place of the parts that stay in the package."""

from collections.abc import Callable, Iterable


def run_side_by_side(calls: Iterable[Callable[[], None]]) -> None:
    for call in calls:
        call()


def reranker_of(model: object) -> None:
    return None
