"""How a server listens, and whom it trusts."""

import re
from dataclasses import dataclass, field

from alsobought.errors import ConfigError

KEY_VARIABLE = "ALSOBOUGHT_API_KEY"


@dataclass(frozen=True, slots=True)
class ServerSettings:
    grpc: str = "127.0.0.1:50051"
    """`HOST:PORT`; port 0 takes any free one."""
    http: str = "127.0.0.1:8080"
    """`HOST:PORT`; port 0 takes any free one."""
    key: str | None = field(default=None, repr=False)
    """Callers who send it see histories and private columns."""
    cors_origins: tuple[str, ...] = ()
    """Sites whose pages may call the HTTP port from a browser; `*` is all."""
    grace_seconds: int = 10
    """How long a stop waits for requests in flight."""
    shared_ports: bool = False
    """For workers, which listen on the same ports on purpose."""

    def __post_init__(self) -> None:
        if self.key is not None:
            check_key(self.key)
        for origin in self.cors_origins:
            if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[a-z0-9_.:\[\]-]+", origin):
                raise ConfigError(
                    f"{origin!r} is not an origin; write it as a browser does, in lower case "
                    "with no path, such as https://shop.example"
                )


def check_key(key: str) -> None:
    """Refuse a key that cannot travel in a header."""
    if not re.fullmatch(r"[!-~]+", key):
        raise ConfigError("a key must be one or more printable ASCII characters, without spaces")
