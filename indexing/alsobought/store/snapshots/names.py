"""The names under which a snapshot's parts are stored. They are the format, and never change.

`name` is stored from the field of that name, and `name=field` from a field that is called
otherwise. A model that gains or loses a stored name needs a new version, and any other record
a new format. Only the build report is free to gain a field, which must have a default.
"""

from alsobought.data.dataset import Catalog, ReadReport
from alsobought.index.attributes import AttributeIndex, AttributeRefreshState
from alsobought.index.embeddings import GraphIndex, RefreshState
from alsobought.index.inverted import EncodedItems, TierIndex
from alsobought.index.search import Effort, TieredIndex
from alsobought.models.attributes.features import Encoding, Features, NumberColumn
from alsobought.models.attributes.words import Vocabulary
from alsobought.models.charts import Charts
from alsobought.models.neighbours.compatibility import CompatibilityTable
from alsobought.models.neighbours.graph import NeighbourGraph
from alsobought.models.neighbours.vectors import ItemVectors
from alsobought.models.ranker.items import Items
from alsobought.models.ranker.lists import Lists
from alsobought.models.ranker.network import Network
from alsobought.models.ranker.shelves import Model, Verdict
from alsobought.models.ranker.signals import PairSignals, Signals
from alsobought.models.ranker.training import Ranking
from alsobought.models.taste.vectors import TasteVectors
from alsobought.models.weekly_sales import WeeklySales
from alsobought.retrieval.attributes import Attributes
from alsobought.retrieval.newcomers import Newcomers
from alsobought.retrieval.relation import CartPlan, ItemPlan, Relation
from alsobought.retrieval.tree_search import SubtreeSummaries
from alsobought.store.snapshots.contents import (
    Contents,
    CustomerEvents,
    Histories,
    Manifest,
    Pages,
    RatingScale,
)
from alsobought.store.snapshots.report import (
    BuildReport,
    Measured,
    RankerReport,
    RelationReport,
    ShelfRecall,
    TierReport,
)

FORMAT = 2

MODEL_VERSIONS = {
    "neighbours": 2,
    "attributes": 1,
    "ranker": 1,
    "pages": 1,
    "seasons": 1,
    "newcomers": 1,
    "weekly_sales": 1,
    "charts": 1,
    "variants": 1,
    "attribute_lists": 1,
    "long_lists": 1,
}
"""By kind, which is a stored name of `Contents`. Where a snapshot lacks one, its field is None."""

REPORT_NAMES: dict[type, str] = {
    BuildReport: "kind read items unavailable customers relations attribute_recall notes seconds "
    "not_recommended ranking shelf_recall",
    ShelfRecall: "queries auto index index_share",
    RankerReport: "method queries plain ranked margin",
    ReadReport: "rows_read rows_used dropped columns catalog_columns set_aside notes profiles "
    "currency",
    RelationReport: "settings items_with_neighbours lists tiers refreshed",
    TierReport: "name items indexed index index_bytes recall_target measured short_of_target",
    Measured: "queries recall_uniform recall_by_traffic recall_at_50 nprobe candidates micros",
}

STORED_NAMES: dict[type, str] = {
    **REPORT_NAMES,
    Manifest: "id created config report",
    Contents: "catalog item_tiers item_customers item_visitors available histories "
    "neighbours=relations attributes ranker=ranking pages seasons=out_of_season newcomers "
    "weekly_sales charts variants attribute_lists long_lists",
    Catalog: "items aliases other_categories vectors unlisted",
    Histories: "user_ids offsets items values owned ratings events",
    CustomerEvents: "offsets items types times values type_weights timed",
    RatingScale: "lowest highest user_means item_offsets",
    Charts: "bestsellers trending arrivals listed",
    Newcomers: "rows listed twins",
    WeeklySales: "rows counts end",
    # The Faiss indexes of any model.
    TieredIndex: "tiers list_offsets list_keys",
    TierIndex: "faiss_index description",
    EncodedItems: "coder rows codes",
    ItemPlan: "effort reaches_target",
    Effort: "nprobe candidates",
    # The model `neighbours`.
    Relation: "vectors scan_lengths graph embeddings fit item_plans cart_plans",
    ItemVectors: "item_offsets item_groups item_values group_offsets group_items group_values "
    "group_customers group_undamping source_factors target_factors item_categories bands "
    "shrinkage min_support asymmetry rounding co_rated significance chance_roots",
    CompatibilityTable: "offsets starts stops weights",
    NeighbourGraph: "offsets rows scores depth least_depth",
    GraphIndex: "tiered queries routings places",
    RefreshState: "codings rebuilds",
    CartPlan: "candidates breadth",
    # The model `attributes`.
    Attributes: "encoding features ancestors popularity popularity_share branches embeddings fit "
    "plan tree_first",
    Encoding: "code_columns number_columns vocabulary vector_length weights",
    NumberColumn: "name low span order",
    Vocabulary: "words rarities",
    Features: "categories codes numbers word_offsets words word_values vectors",
    SubtreeSummaries: "item_offsets ends best_popularity holds",
    AttributeIndex: "tiered directions projection",
    AttributeRefreshState: "coding fingerprints rebuilds",
    # The model `ranker`. Its version also stands for the order and meaning of the features.
    Ranking: "signals models",
    Signals: "public personal items bestsellers affinities now",
    PairSignals: "lists taste taste_index",
    Lists: "offsets keys scores",
    Items: "records words",
    TasteVectors: "rows codes scales",
    Model: "network trust is_learned verdict effort",
    Network: "linear hidden biases outputs offset",
    Verdict: "queries plain ranked margin",
    # The model `pages`.
    Pages: "lists grounds",
}
