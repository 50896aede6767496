"""Hands freed memory back to the system."""

import ctypes

import pyarrow as pa


def release_freed_memory() -> None:
    """The allocators would keep a gigabyte that the steps of a large build have freed."""
    pa.default_memory_pool().release_unused()
    # Only glibc has it, and needs it.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
