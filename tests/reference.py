"""The documented formulas in plain, dense NumPy. It shares no code with the product."""

import numpy as np
import pandas as pd

TEXTBOOK = {"shrinkage": 0, "min_support": 1, "asymmetry": 0.5, "user_damping": 0}


def similarities(log, settings, group="user_id", sources=None):
    """A frame of similarity(row → column), by item id. `settings` is a dict."""
    ratings = "rating" in log
    if ratings:
        values = log.pivot(index=group, columns="item_id", values="rating")
        values = values.sub(values.mean(axis=1), axis=0)
    else:
        values = _event_values(log, settings, group)
    held, x = values.notna().to_numpy(float), values.fillna(0).to_numpy()
    picked = np.arange(x.shape[1]) if sources is None else values.columns.get_indexer(sources)
    damping = held.sum(axis=1, keepdims=True) ** -float(settings["user_damping"])
    dots = (x[:, picked] * damping).T @ x
    if ratings and settings.get("norms") == "co-rated":
        source_squares, target_squares = (x[:, picked] ** 2).T @ held, held[:, picked].T @ x**2
    else:
        squares = (x**2).sum(axis=0)
        source_squares, target_squares = squares[picked, None], squares[None, :]
    alpha = settings["asymmetry"]
    defined = (source_squares > 1e-20) & (target_squares > 1e-20)
    norms = np.where(defined, source_squares**alpha * target_squares ** (1 - alpha), np.inf)
    if group == "user_id":
        shared = held[:, picked].T @ held
    else:
        customers = log.groupby(group)["user_id"].first()[values.index].to_numpy()
        by_customer = (held[customers == customer] for customer in set(customers))
        shared = sum((orders[:, picked].T @ orders > 0) * 1.0 for orders in by_customer)
    shrunk = dots / norms * shared / np.maximum(shared + settings["shrinkage"], 1e-30)
    shrunk[shared < settings["min_support"]] = 0
    shrunk[np.arange(len(picked)), picked] = 0
    return pd.DataFrame(shrunk, values.columns[picked], values.columns)


def _event_values(log, settings, group):
    weights = pd.Series(1.0, log.index)
    if "timestamp" in log and settings["half_life_days"]:
        days = (log["timestamp"].max() - log["timestamp"]) / pd.Timedelta(days=1)
        weights = 0.5 ** (days / settings["half_life_days"])
    repeats = weights.groupby([log[group], log["item_id"]])
    strongest = repeats.max()
    return (strongest * (repeats.sum() / strongest) ** settings["repeat_exponent"]).unstack()


def compatibility(source, target, distant_weight):
    if not isinstance(source, str) or not isinstance(target, str):
        return 1.0
    ours, theirs = source.split(" > "), target.split(" > ")
    shared = max(depth for depth in range(len(ours) + 1) if ours[:depth] == theirs[:depth])
    return distant_weight ** (1 - shared / len(ours))


def scores(log, settings, categories=None, group="user_id"):
    """max(similarity, 0) × compatibility; `categories` maps item id → path."""
    frame = similarities(log, settings, group).clip(lower=0)
    paths = [(categories or {}).get(item) for item in frame.index]
    distant = settings["distant_weight"]
    return frame * np.array([[compatibility(s, t, distant) for t in paths] for s in paths])
