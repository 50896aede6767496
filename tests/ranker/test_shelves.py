from collections import Counter

import numpy as np
import pytest

from alsobought.compute.arrays import read_only
from alsobought.compute.top_k import NO_ROWS
from alsobought.config.scoring import CompatibilityRule
from alsobought.models.neighbours.compatibility import Compatibility
from alsobought.models.ranker.context import Origin, context_of, joined
from alsobought.models.ranker.pages import rank_page, rank_pages
from alsobought.models.ranker.ranker import Ranker
from alsobought.models.ranker.shelves import SHELVES, Verdict, fixed_blend
from alsobought.models.ranker.signals import CUSTOMERS
from alsobought.models.ranker.steps import CANDIDATES
from alsobought.models.ranker.training import Ranking, train_ranking
from alsobought.store.snapshots.codec import decode, encode
from tests.ranker.shops import shop_of


def mixed(shop):
    """A history, a cart and a viewed item together."""
    history = shop.rows("t3-0", "banana", "t3-1", "banana")
    times = shop.ranking.signals.now - np.array([9, 9, 2, 2]) * 86_400
    return joined(
        context_of(history, Origin.HISTORY, times=times),
        context_of(shop.rows("t3-2"), Origin.CART),
        context_of(shop.rows("t3-3"), Origin.VIEWED),
    )


def test_a_model_is_used_only_where_it_beats_the_plain_score(large, small):
    assert large.ranking.models["user"].is_learned
    for model in large.ranking.models.values():
        if model.is_learned:
            assert model.verdict.ranked - model.verdict.margin > model.verdict.plain
    assert not any(model.is_learned for model in small.ranking.models.values())


def test_a_blend_that_loses_to_the_plain_score_is_not_used():
    blend = fixed_blend("user")
    assert blend.is_used
    assert blend._replace(verdict=Verdict(500, plain=0.10, ranked=0.11, margin=0.02)).is_used
    assert not blend._replace(verdict=Verdict(500, plain=0.10, ranked=0.09, margin=0.02)).is_used


def test_a_session_leads_to_what_follows(large):
    context = context_of(large.rows("t5-3", "t5-4", "t5-5"), Origin.VIEWED)
    excluded = read_only(np.sort([*context.rows, *large.rows("banana")]), np.int32)
    rows, _ = large.ranker("session").rank(context, 1, large.allowed(), excluded)
    assert large.ids[rows].tolist() == ["t5-6"]


def test_pages_show_complements_and_not_bananas_or_last_seasons_goods(large):
    rows = large.rows(*(f"t{theme}-{n}" for theme in range(1, 30) for n in (0, 5)))
    pages, _ = rank_pages(large.ranker("together"), rows, large.allowed())
    tops = [large.ids[pages.keys[start : start + 5]] for start in pages.offsets[:-1]]
    shown = Counter(np.concatenate(tops))
    assert max(shown["banana"], shown["tinsel"]) <= 0.2 * len(rows)
    themes = [item.split("-")[0] for item in large.ids[rows]]
    assert all(top[0].startswith(f"{theme}-") for top, theme in zip(tops, themes, strict=True))


def test_a_page_thins_the_colours_of_its_item(large):
    ranker, bag = large.ranker("together"), large.rows("bag-0")
    plain, _ = ranker.rank(
        context_of(bag, Origin.CART), 10, large.allowed(), read_only(bag, np.int32)
    )
    thinned = rank_page(ranker, bag[0], large.allowed())[0][:10]
    plain, thinned = (sum("bag" in item for item in large.ids[rows]) for rows in (plain, thinned))
    assert thinned < plain


def test_a_short_thinned_shelf_begins_the_whole_one(large):
    ranker, bag = large.ranker("cart"), large.rows("bag-0")
    found = ranker.candidates(context_of(bag, Origin.CART), large.allowed(), NO_ROWS).scored()
    whole = ranker.best(found, CANDIDATES, unlike=bag)
    plain = dict(zip(found.rows, found.scores, strict=True))
    factors = [score / plain[row] for row, score in zip(*whole[:2], strict=True)]
    np.testing.assert_allclose(sorted(factors)[:5], 0.55 ** np.array([4, 3, 2, 1, 0]), rtol=1e-5)
    for k in range(1, 30):
        assert ranker.best(found, k, unlike=bag).rows.tolist() == whole.rows[:k].tolist()


def test_a_source_puts_forward_its_best_allowed_items_to_within_a_few_percent(large):
    ranker, random, count = large.ranker("user"), np.random.default_rng(0), len(large.ids)
    sources, mask = np.sort(random.permutation(count)[:40]), random.random(count) < 0.8
    context, depth = context_of(sources, Origin.CART), 30
    found = ranker.candidates(context, large.allowed(mask), context.rows, depth)
    sums = ranker.tables.pairs[CUSTOMERS].matrix(count).toarray()[sources].sum(axis=0) * mask
    sums[sources] = 0
    np.testing.assert_allclose(sums[found.nominees[CUSTOMERS]], -np.sort(-sums)[:depth], rtol=0.04)


@pytest.mark.parametrize("shelf", SHELVES)
@pytest.mark.parametrize("size", ["small", "large"])
def test_scores_are_positive_the_same_for_any_k_and_the_sum_of_their_evidence(request, size, shelf):
    shop = request.getfixturevalue(size)
    ranker, context = shop.ranker(shelf), mixed(shop)
    rows, scores = ranker.rank(context, 10, shop.allowed())
    assert len(rows) == (5 if shelf == "buy_again" else 10)
    assert (scores > 0).all()
    assert (np.diff(scores) <= 0).all()
    assert ranker.rank(context, 2, shop.allowed())[0].tolist() == rows[:2].tolist()
    assert ranker.judge(context, rows[::-1]).scores.tolist() == scores[::-1].tolist()
    totals = [sum(parts.values()) for parts in ranker.evidence(context, rows)]
    np.testing.assert_allclose(totals, scores, rtol=1e-5)


def test_long_and_narrow_shelves_are_full_and_hold_only_what_is_allowed(large):
    ranker, context, random = large.ranker("user"), mixed(large), np.random.default_rng(0)
    for share in (0.02, 0.3, 1):
        mask = random.random(len(large.ids)) < share
        excluded = read_only(np.flatnonzero(mask)[::3], np.int32)
        rows, scores = ranker.rank(context, 3 * CANDIDATES, large.allowed(mask), excluded)
        assert sorted(rows) == np.setdiff1d(np.flatnonzero(mask), excluded).tolist()
        assert scores.tolist() == ranker.judge(context, rows).scores.tolist()


def test_an_empty_context_gets_a_shelf(large):
    rows, _ = large.ranker("user").rank(context_of([], Origin.HISTORY), 5, large.allowed())
    assert len(rows) == 5


def test_boosts_multiply_and_a_weight_of_zero_blocks(large):
    context, allowed = mixed(large), large.allowed()
    rows, scores = large.ranker("user").rank(context, 20, allowed)
    boosts = read_only(np.where(np.arange(len(large.ids)) == rows[-1], 1e9, 1), np.float32)
    first, best = large.ranker("user").rank(context, 1, allowed, boosts=boosts)
    assert (first[0], best[0]) == (rows[-1], pytest.approx(1e9 * scores[-1]))
    rule = CompatibilityRule.model_validate({"from": "Other", "to": "Goods > t3", "weight": 0})
    rules = Compatibility(shop_of(large.dataset).tree, [rule], 1.0).table()
    blocked, _ = large.ranker("user", rules).rank(context, 20, allowed)
    assert any(item.startswith("t3-") for item in large.ids[rows])
    assert not any(item.startswith("t3-") for item in large.ids[blocked])


def test_a_stored_ranking_gives_the_same_shelves(large, tmp_path):
    writers = {}
    data = encode(large.ranking, Ranking, writers)
    for name, write in writers.items():
        write(tmp_path / name)
    signals, models = decode(data, Ranking, tmp_path.joinpath)
    for shelf in SHELVES:
        asked = mixed(large), 10, large.allowed()
        stored = Ranker(signals, shelf, models[shelf]).rank(*asked)
        np.testing.assert_array_equal(stored, large.ranker(shelf).rank(*asked))


def test_a_build_is_repeatable(large):
    again = train_ranking(large.dataset.log, shop_of(large.dataset), ["user"]).models["user"]
    np.testing.assert_array_equal(again.network.hidden, large.ranking.models["user"].network.hidden)
