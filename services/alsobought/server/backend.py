"""What the two transports share."""

from dataclasses import dataclass

from alsobought.engine.recommender import Recommender
from alsobought.server.access import AccessPolicy


@dataclass(slots=True)
class Backend:
    recommender: Recommender
    """Read once a request, so that one reply comes from one snapshot."""
    policy: AccessPolicy
    ready: bool = False
    """True from the end of the warm-up to the start of the stop."""
