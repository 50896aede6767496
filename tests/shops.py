"""Small seeded shops with a planted structure: customers keep to a few aisles."""

import numpy as np
import pandas as pd

DEPARTMENTS = {
    "Electronics": ["Phones", "Cases", "Earphones"],
    "Food": ["Bread", "Cheese", "Wine"],
    "Garden": ["Seeds", "Tools"],
}
AISLES = [f"{top} > {aisle}" for top, aisles in DEPARTMENTS.items() for aisle in aisles]
BRANDS = ["Acme", "Birch", "Cobalt", "Dune"]
COLOURS = ["red", "green", "blue"]


def item_id(number):
    return f"p{number}"


def user_id(number):
    return f"u{number}"


def catalog(items=240, seed=0):
    """Item `pN` is in aisle N mod 8. The higher N, the less it sells; the last 16 never do."""
    random = np.random.default_rng(seed)
    aisles = [AISLES[number % len(AISLES)] for number in range(items)]
    brands, colours = random.choice(BRANDS, items), random.choice(COLOURS, items)
    kinds = [aisle.split(" > ")[1].lower() for aisle in aisles]
    return pd.DataFrame(
        {
            "item_id": [item_id(number) for number in range(items)],
            "title": [" ".join(words) for words in zip(brands, colours, kinds, strict=True)],
            "category": aisles,
            "brand": brands,
            "price": np.round(np.exp(random.normal(2.5, 0.8, items)), 2),
            "colour": colours,
            "margin": np.round(random.uniform(0.05, 0.6, items), 2),
        }
    )


def orders(items=240, users=300, order_count=1500, seed=0):
    """Order lines of users `u0`…, over 100 days."""
    random = np.random.default_rng(seed)
    favourites = random.integers(len(AISLES), size=(users, 3))
    buyers = np.concatenate([np.arange(users), random.integers(users, size=order_count - users)])
    order = np.repeat(np.arange(order_count), random.integers(2, 8, order_count))
    aisle = favourites[buyers[order], random.integers(3, size=len(order))]
    place = (random.random(len(order)) ** 2 * (items // len(AISLES) - 2)).astype(int)
    seconds = random.integers(100 * 86_400, size=order_count)[order]
    return pd.DataFrame(
        {
            "user_id": [user_id(number) for number in buyers[order]],
            "item_id": [item_id(number) for number in place * len(AISLES) + aisle],
            "order_id": [f"o{number}" for number in order],
            "timestamp": pd.Timestamp("2026-01-01") + pd.to_timedelta(seconds, unit="s"),
        }
    )


def ratings(items=60, users=120, each=25, seed=0):
    """Users `u0`… rate items `p0`… by two hidden tastes."""
    random = np.random.default_rng(seed)
    liking = random.normal(size=(users, 2)) @ random.normal(size=(2, items))
    stars = np.clip(np.round(3.2 + liking + random.normal(0, 0.4, liking.shape)), 1, 5)
    lines = [
        (user_id(user), item_id(item), stars[user, item])
        for user in range(users)
        for item in random.permutation(items)[:each]
    ]
    return pd.DataFrame(lines, columns=["user_id", "item_id", "rating"])
