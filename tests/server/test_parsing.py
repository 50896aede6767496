from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from alsobought.errors import InvalidRequestError
from alsobought.server.http.parsing import read_shelf_parameters

OPTIONS = "k=5", "k=x", "columns=title", "brands=A%26B", "item_id=b", "visitor_id=v", "cart=c", ""


def outcome(shelf, parameters):
    try:
        return read_shelf_parameters(shelf, "&".join(parameters).encode())
    except InvalidRequestError as error:
        return str(error)


@pytest.mark.parametrize("shelf", ["similar", "together", "cart"])
@given(st.text("ab1.-~ é&", max_size=4), st.lists(st.sampled_from(OPTIONS), max_size=3))
def test_remembered_options_give_the_query_of_a_fresh_reading(shelf, item_id, options):
    parameters = [f"item_id={quote(item_id)}", *options]
    # An empty first parameter means nothing, but is not what a page sends.
    assert outcome(shelf, parameters) == outcome(shelf, ["", *parameters])
