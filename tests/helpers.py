"""Made-up data, tiny models, and stand-in models that point where a test tells them to."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import BertConfig, BertForQuestionAnswering, BertTokenizer, TrainingArguments
from transformers.modeling_outputs import QuestionAnsweringModelOutput

import hf_mrc
from hf_mrc.modeling.shapes import Weights

ROOT = Path(__file__).parent.parent
PEOPLE = ["Ida", "Bo", "Ana", "Tom", "Mina", "Zoe", "Al", "Ina"]
PLACES = ["Oslo", "Lund", "Turku", "Graz", "Porto", "Gent", "Brno", "Cork"]
TINY = {
    "embedding_size": 12,
    "hidden_size": 10,
    "char_hidden_size": 6,
    "char_embedding_size": 5,
    "num_encoder_layers": 2,
}


def make_examples(count, seed=0):
    """Passages that say where one person lives and where another works, with a question on either."""
    rng, examples = random.Random(seed), []
    for index in range(count):
        facts = list(zip(rng.sample(PEOPLE, 2), rng.sample(["lives", "works"], 2), rng.sample(PLACES, 2), strict=True))
        context = "It rained. " * rng.randrange(3) + " ".join(f"{who} {verb} in {place}." for who, verb, place in facts)
        who, verb, place = rng.choice(facts)
        examples.append(
            {
                "id": f"q{index}",
                "title": f"t{index // 5}",
                "context": context,
                "question": f"Where is it that {who} {verb}?",
                "answers": {"text": [place], "answer_start": [context.index(place)]},
            }
        )
    return examples


def tiny_reader(**settings):
    torch.manual_seed(0)
    model, tokenizer = hf_mrc.build_reader(hf_mrc.RNetConfig(**TINY | settings), make_examples(60))
    with torch.no_grad():  # Biases start at zero, which would hide mistakes with them.
        for name, parameter in model.named_parameters():
            if "bias" in name:
                parameter.normal_(std=0.2)
    return model.eval(), tokenizer


def weights_of(model):
    return Weights({name: tensor.numpy() for name, tensor in model.state_dict().items()})


def words(count, seed=0):
    return " ".join(random.Random(seed).choices([*PEOPLE, "rained", "in", "Quilpan", "."], k=count))


def labelled_batch(tokenizer, lengths):
    questions = [words(2 + index % 4, index) for index in range(len(lengths))]
    contexts = [words(length, 100 + index) for index, length in enumerate(lengths)]
    batch = tokenizer(questions, contexts, padding=True, return_tensors="pt")
    last = batch["attention_mask"].sum(1) - 2
    return {**batch, "start_positions": last - (torch.tensor(lengths) - 1) // 2, "end_positions": last}


def gradients(model, batch):
    model.zero_grad()
    output = model(**batch)
    output.loss.backward()
    return output, {name: weight.grad.clone() for name, weight in model.named_parameters() if weight.requires_grad}


def training_arguments(folder, **settings):
    defaults = {"per_device_train_batch_size": 8, "learning_rate": 1e-2, "report_to": "none", "disable_tqdm": True}
    return TrainingArguments(str(folder), **defaults | {"use_cpu": True, "save_strategy": "no"} | settings)


def write_json(path, value):
    path.write_text(json.dumps(value))
    return str(path)


def run_python(code, cwd=ROOT, timeout=300, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, done.stderr
    return done


def point(model, tokenizer, starts, ends=None, rest=0.0, no_answer=-30.0, **options):
    """A pipeline whose logits are looked up by token: `starts` and `ends` map tokens to logits."""

    def forward(input_ids, attention_mask, **_):
        logits = []
        for table in (starts, starts if ends is None else ends):
            values = torch.full(input_ids.shape, rest)
            for token, logit in {**table, "[CLS]": no_answer}.items():
                values[input_ids == tokenizer.convert_tokens_to_ids(token)] = logit
            logits.append(values.masked_fill(attention_mask == 0, 50.0))  # Padding must never count.
        return QuestionAnsweringModelOutput(start_logits=logits[0], end_logits=logits[1])

    model.forward = forward
    return hf_mrc.QuestionAnsweringPipeline(model, tokenizer, device="cpu", **options)


def pointing(starts, ends=None, **options):
    tokenizer = hf_mrc.GloveCharTokenizer([*starts, *(ends or {})])
    model = hf_mrc.RNetForQuestionAnswering(hf_mrc.RNetConfig(vocab_size=len(tokenizer), **TINY))
    model.config.trained_no_answer = True
    return point(model, tokenizer, starts, ends, **options)


def tiny_bert(**tokenizer_settings):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "who", "in", ".", "?", "wolf", "##gang", "##sson"]
    vocab = {piece: index for index, piece in enumerate(pieces + [name.lower() for name in PEOPLE + PLACES])}
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocab), hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
    )
    return BertForQuestionAnswering(config).eval(), BertTokenizer(
        vocab=vocab, model_max_length=512, **tokenizer_settings
    )


class LargestTensor(TorchDispatchMode):
    """Records the most elements that any operation returns, forward or backward."""

    elements = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for value in result if isinstance(result, tuple | list) else [result]:
            if isinstance(value, torch.Tensor):
                self.elements = max(self.elements, value.numel())
        return result


class HostReads(TorchFunctionMode):
    """Counts the calls that would wait for a device."""

    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        waits = ("item", "tolist", "cpu", "numpy", "nonzero", "__bool__", "__int__", "__float__", "__index__")
        self.count += getattr(function, "__name__", "") in waits
        return function(*args, **(kwargs or {}))
