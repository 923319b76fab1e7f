"""The contextual encoder as a graph, with products of 8-bit integers. `modeling/frozen_encoder.py` is its reference.

Activations are scaled by their largest value, so each sequence goes through alone: a neighbour would change its answer.
"""

from collections.abc import Sequence

from hf_mrc.graphs.graph import BOOL, END, FLOAT, INT32, INT64, Graph, Model
from hf_mrc.modeling.shapes import COSINE_SCALE, RATING_FEATURES, RELEVANCE_SCALE, EncoderShape, Weights

_INPUTS = {name: (INT32, (name, "pieces")) for name in ("question", "passage")}


def states_graph(encoder: Weights, shape: EncoderShape) -> Model:
    """The frozen part alone, for training the rest."""
    graph = Graph()
    outputs = {"layers": (FLOAT, ("layers", "words", "width")), "features": (FLOAT, ("words", "features"))}
    return graph.model(_INPUTS, outputs, _frozen_states(graph, encoder, shape, list(_INPUTS)))


def vectors_graph(contextual: Weights, shape: EncoderShape) -> Model:
    """`ContextualVectors` alone, for the kernels. The last output is the passage's `Rating`."""
    vectors, rating = contextual_vectors(graph := Graph(), contextual, shape, list(_INPUTS))
    outputs = {f"added{at}": (FLOAT, ("words", f"size{at}")) for at in range(len(vectors))}
    return graph.model(_INPUTS, {**outputs, "rating": (FLOAT, (2,))}, [*vectors, rating])


def contextual_vectors(
    graph: Graph, weights: Weights, shape: EncoderShape, words: Sequence[str]
) -> tuple[list[str], str]:
    """For each step that gets them, a row for each word of the question and then of the passage. And the `Rating`."""
    layers, features = _frozen_states(graph, weights / "encoder", shape, words)
    mixed = graph.MatMul(graph.Softmax(weights["mixes"]), graph.Flatten(layers))
    inputs = (graph.Reshape(graph.Gather(mixed, at), [-1, shape.width]) for at in range(len(weights["mixes"])))
    vectors = [
        graph.MatMul(graph.Concat(mix, features, axis=1), projection["weight"].T)
        for mix, projection in zip(inputs, weights.listed("projections"), strict=True)
    ]
    asked = graph.ReduceMean(graph.Slice(features, [0], graph.Shape(words[0], end=1)), [0], keepdims=0)
    return vectors, graph.Div(graph.Gather(asked, list(RATING_FEATURES)), list(RATING_FEATURES.values()))


def _frozen_states(graph: Graph, weights: Weights, shape: EncoderShape, words: Sequence[str]) -> tuple[str, str]:
    """From the `piece_ids` of a question's and a passage's words to the fields of `FrozenStates`."""
    ids, types, places = _lay_out(graph, shape, words)
    states = graph.Mul(graph.rows_of(weights, "pieces", ids), graph.Gather(weights["piece_scales"], ids))
    positions = graph.Slice(weights["positions"], [0], graph.Shape(types))
    states = graph.Add(states, graph.Add(positions, graph.Gather(weights["types"], types)))
    states, layers = _norm(graph, weights / "norm", shape, states), []
    for number in range(shape.layers):
        states = _layer(graph, weights / f"layers.{number}", shape, states)
        layers.append(graph.Gather(graph.Flatten(states, axis=2), graph.Unsqueeze(places, [0])))
    stacked = graph.Concat(*layers, axis=0)  # (layers, words, width)

    pooled = graph.Tanh(_linear(graph, weights / "pooler", graph.Gather(states, 0, axis=1)))
    relevance = graph.Mul(graph.ReduceMax(_linear(graph, weights / "relevance", pooled)), RELEVANCE_SCALE)
    cosines = graph.Mul(graph.Sub(_cosines(graph, stacked, graph.Shape(words[0], end=1)), 0.5), COSINE_SCALE)
    repeated = graph.Expand(relevance, graph.Concat(graph.Shape(places), [1], axis=0))
    return stacked, graph.Concat(cosines, repeated, axis=1)


def _lay_out(graph: Graph, shape: EncoderShape, words: Sequence[str]) -> tuple[str, str, str]:
    """The ids as (chunks, length), their types as (length,), and each word's index into the flattened ids."""

    def joined(part: str) -> tuple[str, str]:
        """The pieces end to end, and each word's first."""
        real = graph.Cast(part, to=BOOL)
        ids = graph.Cast(graph.Compress(part, graph.Reshape(real, [-1])), to=INT64)
        return graph.Sub(ids, 1), graph.CumSum(
            graph.ReduceSum(graph.Cast(real, to=INT64), [1], keepdims=0), 0, exclusive=1
        )

    def divided_up(count: str, parts: str) -> str:
        return graph.Div(graph.Sub(graph.Add(count, parts), 1), parts)

    (question, question_firsts), (passage, passage_firsts) = map(joined, words)
    question = graph.Slice(question, [0], [shape.most_question_pieces])
    asked, total = graph.Size(question), graph.Size(passage)
    chunks = graph.Max(divided_up(total, graph.Sub(shape.positions - 3, asked)), 1)
    size, head = divided_up(total, chunks), graph.Add(asked, 2)
    starts = graph.Min(graph.Mul(graph.Range(0, chunks, 1), size), graph.Sub(total, size))

    # Each chunk's row is taken from the whole sequence: its head, a moved part, and its last piece.
    whole = graph.Concat([shape.cls_id], question, [shape.sep_id], passage, [shape.sep_id], axis=0)
    end = graph.Add(head, size)
    at = graph.Range(0, length := graph.Add(end, 1), 1)
    types = graph.Cast(graph.GreaterOrEqual(at, head), to=INT64)
    sources = graph.Where(graph.Less(at, end), graph.Add(at, graph.Mul(graph.Unsqueeze(starts, [1]), types)), -1)

    rows = graph.Min(graph.Div(passage_firsts, graph.Max(size, 1)), graph.Sub(chunks, 1))
    within = graph.Add(head, graph.Sub(passage_firsts, graph.Gather(starts, rows)))
    places = graph.Add(graph.Min(question_firsts, asked), 1), graph.Add(graph.Mul(rows, length), within)
    return graph.Gather(whole, sources), types, graph.Concat(*places, axis=0)


def _layer(graph: Graph, weights: Weights, shape: EncoderShape, states: str) -> str:
    head_width = shape.width // shape.heads
    heads = graph.Reshape(_linear(graph, weights / "attention", states), [0, 0, 3 * shape.heads, head_width])
    queries, keys, values = graph.several("Split", 3, graph.Transpose(heads, perm=[0, 2, 1, 3]), axis=1, num_outputs=3)
    scores = graph.Mul(graph.MatMul(queries, graph.Transpose(keys, perm=[0, 1, 3, 2])), head_width**-0.5)
    attended = graph.Transpose(graph.MatMul(graph.Softmax(scores), values), perm=[0, 2, 1, 3])
    attended = _linear(graph, weights / "attention_out", graph.Reshape(attended, [0, 0, shape.width]))
    states = _norm(graph, weights / "attention_norm", shape, graph.Add(attended, states))
    inner = _linear(graph, weights / "inner", states)
    gelu = graph.Mul(graph.Mul(inner, graph.Add(graph.Erf(graph.Div(inner, 2**0.5)), 1.0)), 0.5)
    return _norm(graph, weights / "out_norm", shape, graph.Add(_linear(graph, weights / "out", gelu), states))


def _linear(graph: Graph, weights: Weights, inputs: str) -> str:
    """ONNX Runtime fuses these operators into one."""
    rounded, scale, zero = graph.several("DynamicQuantizeLinear", 3, inputs)
    products = graph.Cast(graph.MatMulInteger(rounded, weights["weight"].T, zero), to=FLOAT)
    return graph.Add(graph.Mul(products, graph.Mul(scale, weights["scale"])), weights["bias"])


def _norm(graph: Graph, weights: Weights, shape: EncoderShape, inputs: str) -> str:
    return graph.LayerNormalization(inputs, weights["weight"], weights["bias"], epsilon=shape.epsilon)


def _cosines(graph: Graph, layers: str, boundary: str) -> str:
    """(words, 2 * layers): the best, and then the mean."""
    lengths = graph.Max(graph.Sqrt(graph.ReduceSumSquare(layers, [2])), 1e-12)
    asked, read = (graph.Slice(layers, *bounds, [1]) for bounds in (([0], boundary), (boundary, [END])))
    left, right = (graph.Slice(lengths, *bounds, [1]) for bounds in (([0], boundary), (boundary, [END])))
    products = graph.MatMul(asked, graph.Transpose(read, perm=[0, 2, 1]))
    cosines = graph.Div(products, graph.Mul(left, graph.Transpose(right, perm=[0, 2, 1])))
    best, mean = (
        graph.Concat(*(reduce(cosines, [axis], keepdims=0) for axis in (2, 1)), axis=1)
        for reduce in (graph.ReduceMax, graph.ReduceMean)
    )
    return graph.Transpose(graph.Concat(best, mean, axis=0))
