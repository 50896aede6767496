"""`alsobought evaluate` and `alsobought tune`."""

from collections.abc import Callable

COMMANDS: list[Callable[..., None]] = []
