"""The Attention-over-Attention reader as an ONNX graph. It follows `aoa_attention.py`."""

from functools import partial
from typing import Any

import numpy as np

from hf_mrc.graphs.graph import FLOAT, Graph, Model
from hf_mrc.graphs.layers import Words, both_ways, reader_graph
from hf_mrc.modeling.shapes import MASKED_LOGIT, Weights


def aoa_graph(weights: Weights, config: Any) -> Model:
    return reader_graph(weights / "aoa.embeddings", config.sep_token_id, partial(_logits, weights / "aoa"))


def _logits(aoa: Weights, graph: Graph, words: Words) -> tuple[str, str]:
    query, document = map(partial(both_ways, graph), (aoa / "query_encoder", aoa / "document_encoder"), words.embedded)
    match = graph.Gemm(document, query, transB=1)  # (document, query)
    length = graph.Cast(graph.Squeeze(graph.Shape(words.identities[1])), to=FLOAT)
    alpha = graph.LogSoftmax(match, axis=0)
    beta = graph.Sub(graph.ReduceLogSumExp(graph.LogSoftmax(match, axis=1), [0]), graph.Log(length))
    attended = graph.ReduceLogSumExp(graph.Add(alpha, beta), [1], keepdims=0)

    _, _, word = graph.several("Unique", 3, words.identities[1])

    def of_word(values: str, reduction: str, start: float) -> str:
        totals = graph.ScatterElements(graph.Expand(start, graph.Shape(word)), word, values, reduction=reduction)
        return graph.Gather(totals, word)

    peak = of_word(attended, "max", MASKED_LOGIT)
    total = graph.Add(graph.Log(of_word(graph.Exp(graph.Sub(attended, peak)), "add", 0.0)), peak)
    earliness = graph.Range(length, 0.0, -1.0)
    first_of_highest = of_word(graph.Where(graph.Less(attended, peak), 0.0, earliness), "max", 0.0)
    logits = graph.Where(graph.Equal(first_of_highest, earliness), total, MASKED_LOGIT)
    return (graph.Concat(np.array([MASKED_LOGIT]), logits, axis=0),) * 2
