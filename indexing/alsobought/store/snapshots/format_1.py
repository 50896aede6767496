"""Opens snapshots of format 1, whose files stay as they are. Their manifests need no change."""

from collections.abc import Callable
from typing import Any

from alsobought.models.popularity import popularity
from alsobought.retrieval.relation import WIDEST_BREADTH
from alsobought.retrieval.tree_search import best_in_subtrees
from alsobought.store.snapshots.contents import Contents


def read_contents(old: dict[str, Any], decode: Callable[[dict[str, Any]], Contents]) -> Contents:
    """`decode` reads format 2."""
    models = {"neighbours": old.pop("relations"), "attributes": old.pop("attributes")}
    added = {
        "models": [{"kind": kind, "version": 1, "parts": parts} for kind, parts in models.items()],
        "catalog": {"unlisted": None} | old["catalog"],
        # Types of events were not kept, so every event counts as a purchase.
        "item_visitors": old["item_customers"],
        "histories": old["histories"] and old["histories"] | {"owned": None, "events": None},
    }
    return _with_coarse_popularity(decode(old | added))


def upgrade_neighbours(relations: dict[str, Any]) -> int:
    """Returns the version that the model now reads as.

    Version 1 kept chance pairs, and did not calibrate the index for carts.
    """
    for name, relation in relations.items():
        vectors = relation["vectors"]
        # Without a significance the roots are not read, so any array of their type will do.
        vectors |= {"significance": 0.0, "chance_roots": vectors["source_factors"]}
        relation["graph"]["least_depth"] = relation["graph"]["depth"]
        if relation["embeddings"]:
            relation["embeddings"]["places"] = None
            del relation["fit"]["promised"]
        for plan in relation["cart_plans"]:
            # Its index of `users` misses most of a history's best items.
            plan["breadth"] = 0 if name == "users" else WIDEST_BREADTH
            # A plan that also needed Faiss's candidates gives way to the exact search.
            plan["candidates"] *= not plan.pop("with_index")
    return 2


def _with_coarse_popularity(contents: Contents) -> Contents:
    """Format 1 ranked items by their exact sales, which public scores would give away."""
    sales, branches = popularity(contents.item_customers), contents.attributes.branches
    best = best_in_subtrees(sales, branches.item_offsets, branches.ends)
    branches = branches._replace(best_popularity=best)
    attributes = contents.attributes._replace(popularity=sales, branches=branches)
    return contents._replace(attributes=attributes)
