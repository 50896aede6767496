"""From a shop's files, as they are, to clean tables."""

from alsobought.data.categories import check_named_categories
from alsobought.data.export import write_table
from alsobought.data.files.sources import Source
from alsobought.data.load import load_catalog, load_dataset
from alsobought.data.returns import net_returns
from alsobought.data.starter import starter_config
from alsobought.data.tables import Catalog, Dataset, Log, ReadReport

__all__ = [
    "Catalog",
    "Dataset",
    "Log",
    "ReadReport",
    "Source",
    "check_named_categories",
    "load_catalog",
    "load_dataset",
    "net_returns",
    "starter_config",
    "write_table",
]
