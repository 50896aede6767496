"""Commands that change a live catalog."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
