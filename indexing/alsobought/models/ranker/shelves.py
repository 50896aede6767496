"""The shelves that the ranker orders, and what is fitted for each."""

from typing import Literal, NamedTuple, get_args

import numpy as np

from alsobought.compute.arrays import Floats, read_only
from alsobought.config.scoring import RelationName
from alsobought.index.search import Effort
from alsobought.models.ranker import features as at
from alsobought.models.ranker.candidates import BESTSELLERS, OWN_ITEMS, SOURCES, TASTE
from alsobought.models.ranker.context import BOUGHT_LATELY, TIMES_BOUGHT
from alsobought.models.ranker.network import Network, network_of
from alsobought.models.ranker.sales import CROWDING, SALES, SALES_LATELY
from alsobought.models.ranker.signals import CUSTOMERS, EASE, NEXT, ORDERS
from alsobought.models.ranker.tally import WAYS
from alsobought.models.ranker.traits import CATEGORY, TITLE
from alsobought.models.taste.search import USUAL_EFFORT

Shelf = Literal["together", "cart", "session", "user", "user_with_owned", "buy_again"]
SHELVES: tuple[Shelf, ...] = get_args(Shelf)
PERSONAL = "user", "user_with_owned", "buy_again"
COMPLEMENTS = "together", "cart"
"""These are judged on the answers outside the bestsellers, which need no recommending."""
REPEATS = "session", "user_with_owned", "buy_again"
"""On these, an item of the context may be a right answer."""


def relation_of(shelf: Shelf) -> RelationName:
    return "users" if shelf in PERSONAL else "together" if shelf in COMPLEMENTS else "similar"


class Verdict(NamedTuple):
    """NDCG@10 on held-out queries."""

    queries: int
    plain: float
    ranked: float
    margin: float
    """Half the 95% interval of `ranked` − `plain`, counting customers."""


class Model(NamedTuple):
    network: Network
    trust: Floats
    """The weight of each source of candidates; one with 0 is not asked."""
    is_learned: bool = False
    verdict: Verdict | None = None
    """None where too few customers came back to tell."""
    effort: Effort = USUAL_EFFORT
    """Of the search for like tastes."""

    @property
    def is_used(self) -> bool:
        return self.verdict is None or self.verdict.ranked >= self.verdict.plain


def fixed_blend(shelf: Shelf) -> Model:
    """For a shop too small to learn from: behaviour first, then likeness and recent sales."""
    linear, way = np.zeros(at.FEATURES), int(shelf == "session")
    pairs = {CUSTOMERS: 1.0, ORDERS: 2.5} if shelf in COMPLEMENTS else {CUSTOMERS: 2.0, ORDERS: 0.5}
    for part, weight in (pairs | {NEXT: 0.5 + way, EASE: 1.5}).items():
        linear[at.AT_SHARES + part * WAYS + way] = weight
    for part, weight in {TITLE: 1.0, CATEGORY: 0.3}.items():
        linear[at.AT_TRAITS + part * WAYS + way] = weight
    linear[[at.AT_AFFINITY + way, at.AT_TASTE + way]] = 1.0, 0.5
    linear[[at.AT_FACTS + SALES_LATELY, at.AT_FACTS + SALES]] = 0.4, -0.1
    linear[at.AT_FACTS + CROWDING] = -0.5 * (shelf in COMPLEMENTS)
    linear[[at.AT_OWN + TIMES_BOUGHT, at.AT_OWN + BOUGHT_LATELY]] = 2.0, 2.0
    trust = np.ones(SOURCES)
    trust[[TASTE, BESTSELLERS, OWN_ITEMS]] = (
        0.3,
        0.3,
        3.0 if shelf in REPEATS else 0.3 * (shelf == "user"),
    )
    # These two help to order the candidates, but find none that the other sources miss.
    trust[[NEXT, EASE]] = 0
    if shelf == "buy_again":
        trust = np.arange(SOURCES) == OWN_ITEMS
    none = np.zeros(0)
    network = network_of(linear, np.zeros((at.FEATURES, 0)), none, none, offset=-8.0)
    return Model(network, read_only(trust, np.float32))
