"""Computations that can be spread over control steps.

Each is a generator that yields after every millisecond or two of work, and returns its result. Unlike a thread, that
never delays a command by much, and gives the same results on any machine.
"""

from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")

Incremental = Generator[None, None, T]


def run_to_completion(computation: Incremental[T]) -> T:
    while True:
        try:
            next(computation)
        except StopIteration as stop:
            return stop.value
