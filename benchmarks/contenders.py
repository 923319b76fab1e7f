"""The models that are compared. All answer through the same pipeline.

It gives a transformer batches of 8, which for float32 DistilBERT on a Xeon was faster than 1 or 32.
"""

import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import cached_assets_path
from transformers import AutoConfig, AutoModelForQuestionAnswering, AutoTokenizer, PreTrainedModel
from transformers.modeling_outputs import QuestionAnsweringModelOutput

import hf_mrc
from benchmarks.textbook import TextbookRNet
from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.windows import collate

DEFAULT, FAST = "Default reader", "Fast reader"
PAPER, TEXTBOOK = "R-Net, paper size", "Textbook R-Net"
FLOAT32, INT8 = "DistilBERT float32", "DistilBERT int8"
TINYROBERTA, MINILM = "tinyroberta int8", "MiniLM-L6 int8"
DISTILBERT = "distilbert/distilbert-base-cased-distilled-squad"
# MiniLM gets an untrained head, so it has a time and no F1.
QUANTIZED = {
    INT8: DISTILBERT,
    TINYROBERTA: "deepset/tinyroberta-squad2",
    MINILM: "sentence-transformers/all-MiniLM-L6-v2",
}
NAMES = (DEFAULT, FAST, PAPER, TEXTBOOK, FLOAT32, *QUANTIZED)
TRAINED = (DEFAULT, FAST, FLOAT32, INT8, TINYROBERTA)


def load(name: str) -> tuple[Any, Any]:
    """A model and its tokenizer. The paper-size ones are untrained, which their speed does not depend on."""
    source = {DEFAULT: hf_mrc.DEFAULT_MODEL, FLOAT32: DISTILBERT, **QUANTIZED}.get(name, hf_mrc.FAST_MODEL)
    tokenizer = AutoTokenizer.from_pretrained(source)
    if name in QUANTIZED:
        return OnnxModel(AutoConfig.from_pretrained(source), _int8_file(source)), tokenizer
    if name in (DEFAULT, FAST, FLOAT32):
        return AutoModelForQuestionAnswering.from_pretrained(source), tokenizer
    torch.manual_seed(0)
    model = hf_mrc.RNetForQuestionAnswering(hf_mrc.RNetConfig(vocab_size=len(tokenizer)))
    return TextbookRNet(model) if name == TEXTBOOK else model, tokenizer


def load_reader(name: str) -> hf_mrc.QuestionAnsweringPipeline:
    """Warmed up, and with its kernels compiled."""
    os.environ.setdefault("HF_MRC_KERNELS", "fused")
    ask = hf_mrc.QuestionAnsweringPipeline(*load(name), device="cpu")
    ask(question="Who is warming up?", context="The contender is warming up.")
    if ask.first_reading_below < 1:
        ask.engine.logits(collate(ask.encoder, ask.windows([Sample("Who?", "Ida")], ask.options)[0]), contextual=True)
    return ask


class OnnxModel(PreTrainedModel):
    """An ONNX Runtime session on one thread, with the face of a transformers model."""

    def __init__(self, config: Any, path: Path) -> None:
        import onnxruntime

        super().__init__(config)
        self.anchor = torch.nn.Parameter(torch.zeros(()))  # transformers finds a model's device by its parameters.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor, **_: Any) -> QuestionAnsweringModelOutput:
        inputs = {"input_ids": input_ids.numpy(), "attention_mask": attention_mask.numpy()}
        starts, ends = map(torch.from_numpy, self.session.run(None, inputs))
        return QuestionAnsweringModelOutput(start_logits=starts, end_logits=ends)


def _int8_file(source: str) -> Path:
    """The model after ONNX Runtime's transformer optimiser and dynamic quantization, made once."""
    path = cached_assets_path("hf-mrc", subfolder="benchmarks") / f"{source.rpartition('/')[2]}-int8.onnx"
    if path.exists():
        return path
    import onnx
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    model = AutoModelForQuestionAnswering.from_pretrained(source, attn_implementation="eager")
    example = AutoTokenizer.from_pretrained(source)(
        ["Who?"] * 2, ["Ida.", "Bo sang."], padding=True, return_tensors="pt"
    )
    inputs, outputs = ["input_ids", "attention_mask"], ["start_logits", "end_logits"]
    with tempfile.TemporaryDirectory(dir=path.parent) as folder, warnings.catch_warnings(action="ignore"):
        exported, fused, quantized = (f"{folder}/{name}.onnx" for name in ("exported", "fused", "quantized"))
        axes = {name: {0: "batch", 1: "length"} for name in inputs + outputs}
        arguments = tuple(example[name] for name in inputs)
        torch.onnx.export(
            model, arguments, exported, input_names=inputs, output_names=outputs, dynamic_axes=axes, dynamo=False
        )
        heads, width = model.config.num_attention_heads, model.config.hidden_size
        optimize_model(exported, "bert", heads, width).save_model_to_file(fused)
        # Seven-bit weights keep processors without VNNI from saturating, at the same speed.
        extra = {"DefaultTensorType": onnx.TensorProto.FLOAT}
        quantize_dynamic(
            fused, quantized, weight_type=QuantType.QInt8, per_channel=True, reduce_range=True, extra_options=extra
        )
        Path(quantized).replace(path)
    return path
