"""How a serving process is told to stop."""

import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_signals() -> Iterator[socket.socket]:
    """A socket that turns readable on SIGTERM or SIGINT, which meanwhile do nothing else."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    with reader, writer:
        # A handler alone would not wake the main thread for a signal that another one caught.
        previous_fd = signal.set_wakeup_fd(writer.fileno())
        previous_handlers = {
            number: signal.signal(number, lambda *_: None)
            for number in (signal.SIGTERM, signal.SIGINT)
        }
        try:
            yield reader
        finally:
            signal.set_wakeup_fd(previous_fd)
            for number, handler in previous_handlers.items():
                signal.signal(number, handler)
