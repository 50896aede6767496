"""What the pipeline hands the ranker, made from a dataset alone."""

from alsobought.config import Config
from alsobought.data.catalog.category_tree import CategoryTree
from alsobought.models.attributes.features import encode, learn_encoding
from alsobought.models.attributes.gower import ancestor_table
from alsobought.models.ranker.signals import Shop
from alsobought.models.ranker.traits import item_traits


def shop_of(dataset, config=None):
    config, catalog = config or Config(), dataset.catalog
    tree = CategoryTree.of(catalog)
    categories = tree.number_items(catalog.items)
    encoding = learn_encoding(catalog, config.attributes, config.catalog.public_columns)
    traits = item_traits(encode(catalog, categories, encoding), encoding, ancestor_table(tree))
    return Shop(config, tree, categories, traits)
