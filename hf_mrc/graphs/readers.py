"""The graph for a reader of either kind."""

from typing import Any

from hf_mrc.graphs.aoa import aoa_graph
from hf_mrc.graphs.graph import Model
from hf_mrc.graphs.rnet import rnet_graph
from hf_mrc.modeling.shapes import Weights


def graph_of(weights: Weights, config: Any, contextual: bool = True, rated: bool = False) -> Model:
    """With `rated`, a contextual reading has each passage's `Rating` as a third output."""
    return aoa_graph(weights, config) if config.model_type == "aoa" else rnet_graph(weights, config, contextual, rated)
