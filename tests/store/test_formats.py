"""Stores that other versions wrote: the committed ones, and those that a later version might."""

import json
import re
import tarfile
from functools import reduce
from operator import getitem

import pytest

from alsobought.config import parse_config
from alsobought.config.stored import to_stored
from alsobought.engine.recommender import Recommender
from alsobought.errors import StoreError
from alsobought.models.popularity import popularity
from alsobought.pipeline import build
from alsobought.store import Store
from alsobought.store.snapshots.names import FORMAT
from tests.store.make_format_fixture import CONFIG, FIXTURES, answers, catalog, leaves, log
from tests.store.stores import rewrite

each_kind = pytest.mark.parametrize("kind", ["events", "ratings"])
each_format = pytest.mark.parametrize("version", range(1, FORMAT + 1))
# Format 1 held exact sales ranks, which are not served.
MIGRATED = {"snapshot.contents.attributes." + n for n in ("popularity", "branches.best_popularity")}
# Settings may be unset, `users` has no index, and only a larger shop fills the rest.
LEFT_EMPTY = (
    r"\.config\.|users\.(embeddings|fit|item_plans|tiers)$|public\.lists\.4\."
    r"|\.(long_lists|chance_roots|taste_index|verdict|hidden|biases|outputs)$"
)


def unpack(folder, version=FORMAT, kind="events"):
    """The store, and what the version that wrote it read and answered."""
    with tarfile.open(FIXTURES / f"{version}-{kind}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    text = (folder / "expected.json").read_text()
    return Store(folder), json.loads(text.replace(".contents.relations.", ".contents.neighbours."))


def edit(store, name, path, value):
    """Set a value in one of the store's JSON files; `...` removes it."""
    in_snapshot = name in ("manifest.json", "contents.json")
    file = (store.folder(store.live_id()) if in_snapshot else store.workspace) / name
    data = json.loads(file.read_text())
    *parents, key = (int(part) if part.isdigit() else part for part in path.split("."))
    table = reduce(getitem, parents, data)
    table.pop(key) if value is ... else table.update({key: value})
    content = json.dumps(data).encode()
    rewrite(file, content) if in_snapshot else file.write_bytes(content)


@each_kind
@each_format
def test_every_field_opens_as_its_own_version_read_it(tmp_path, version, kind):
    store, expected = unpack(tmp_path, version, kind)
    snapshot = store.open_live()
    found = leaves(snapshot)
    paths = expected["read"].keys() - (MIGRATED if version == 1 else set())
    # No search adds Faiss's candidates to the stored lists' any more, and the graph has the rest.
    paths = {path for path in paths if not path.endswith((".with_index", ".promised"))}
    assert {p: found.get(p, "lost") for p in paths} == {p: expected["read"][p] for p in paths}
    contents = snapshot.contents
    assert list(contents.attributes.popularity) == list(popularity(contents.item_customers))
    assert (
        contents.attributes.branches.best_popularity.max() == contents.attributes.popularity.max()
    )
    assert store.configuration() == parse_config(CONFIG)


@each_kind
@each_format
def test_a_committed_store_gives_its_answers(tmp_path, version, kind):
    expected, found = unpack(tmp_path, version, kind)[1]["answers"], answers(tmp_path)
    for name, scores in expected.items():
        assert scores, name
        if version > 1 or not name.startswith("alternatives"):
            assert list(found[name]) == list(scores), name
            assert found[name] == pytest.approx(scores, abs=1e-5), name


@each_format
def test_the_fixtures_leave_no_field_empty(tmp_path, version):
    read = [unpack(tmp_path / kind, version, kind)[1]["read"] for kind in ("events", "ratings")]
    events, ratings = ({path for path, value in each.items() if value is None} for each in read)
    assert {path for path in events & ratings if not re.search(LEFT_EMPTY, path)} <= {
        "snapshot.contents.catalog.vectors",  # They are stored as features.
        "snapshot.contents.attributes.encoding.number_columns.0.order",  # The price has none.
        "snapshot.manifest.report.read.profiles",  # No platform wrote the files.
    }


@each_kind
def test_a_store_of_format_1_is_rebuilt_and_rolled_back(tmp_path, kind):
    store, _ = unpack(tmp_path, 1, kind)
    old, before = store.live_id(), answers(tmp_path)
    with store.lease(old):
        assert build(log(kind), catalog(), store=tmp_path).config == parse_config(CONFIG)
    assert store.open_live().contents.histories.events is not None
    assert store.rollback() == old
    assert answers(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "path", "value", "message"),
    [
        ("manifest.json", "format", FORMAT + 1, f"has format {FORMAT + 1} .* upgrade"),
        ("contents.json", "catalog.aliases", ..., "'aliases' is missing"),
        ("contents.json", "catalog.aliases", None, "does not fit"),
        ("contents.json", "histories.owned", ..., "'owned' is missing"),
        ("contents.json", "catalog.bundles", [], "'bundles' is unknown"),
        ("contents.json", "models.1.parts.tree_first", ..., "'tree_first' is missing"),
        ("contents.json", "models", [], "does not fit"),
        ("contents.json", "models.0.kind", "oracle", "unknown kind 'oracle'; upgrade"),
        ("contents.json", "models.1.version", 99, "'attributes' has version 99 .* upgrade"),
        ("config.json", "format", 99, "config.json .* has format 99 .* upgrade"),
    ],
)
def test_what_this_version_cannot_read_whole_is_refused(tmp_path, name, path, value, message):
    store, _ = unpack(tmp_path)
    edit(store, name, path, value)
    with pytest.raises(StoreError, match=message):
        store.with_rules(store.open_live())


@pytest.mark.parametrize("name", ["manifest.json", "config.json"])
@pytest.mark.parametrize(
    "key", ["novel", "index.novel", "tiers.garden.novel", "relations.novel", "gate.max_item_loss"]
)
def test_a_new_setting_stops_no_reader(tmp_path, caplog, name, key):
    store, _ = unpack(tmp_path)
    # The last is one that the writer did not have yet.
    edit(store, name, f"config.{key}", {"enabled": True} if "novel" in key else ...)
    assert store.open_live().manifest.config == store.configuration() == parse_config(CONFIG)
    assert (key in caplog.text) == ("novel" in key)


@pytest.mark.parametrize("name", ["manifest.json", "config.json"])
@pytest.mark.parametrize(
    "key",
    [
        "catalog.novel",
        "merchandising.blocks.0.novel",
        "compatibility.rules.0.novel",
        "input.columns.novel",
    ],
)
def test_an_unknown_safeguard_is_never_dropped(tmp_path, name, key):
    edit(unpack(tmp_path)[0], name, f"config.{key}", "x")
    with pytest.raises(StoreError, match=f"it sets {key}, .* upgrade"):
        Recommender(tmp_path)


def test_safeguards_that_are_not_set_are_not_stored():
    stored = to_stored(parse_config({"merchandising": {"blocks": [{"items": ["a"]}]}}))
    assert stored["merchandising"] == {"blocks": [{"items": ["a"]}]}
    assert list(stored["catalog"]) == ["public_columns"]


def test_a_new_field_of_the_report_stops_no_reader(tmp_path):
    store, _ = unpack(tmp_path)
    report = store.open_live().manifest.report
    for path in "novel", "relations.similar.settings.novel", "relations.similar.tiers.0.novel":
        edit(store, "manifest.json", f"report.{path}", 1)
    edit(store, "manifest.json", "report.read.profiles", ...)
    assert store.open_live().manifest.report == report
