"""Commands that manage the snapshots of a store."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
