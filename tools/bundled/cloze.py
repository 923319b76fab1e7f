"""Rebuilds the bundled cloze reader from CBT-style data. Run it again to go on after a break."""

from pathlib import Path

from transformers import TrainingArguments
from transformers.trainer_utils import get_last_checkpoint

import hf_mrc
from hf_mrc.answering.loading import load_checkpoint
from hf_mrc.data.examples import load_examples
from hf_mrc.data.schema import Examples
from hf_mrc.kernels.cpu.memory import keep_freed_memory
from hf_mrc.training.optimizers import Muon
from tools.bundled.arguments import parse_folders
from tools.bundled.packing import pack

EPOCHS = 2  # Of each of the two stages.
SECOND_RATE, WEIGHT_DECAY, BATCH = 2.5e-3, 0.05, 32
MIN_COUNT = 3


def names_and_nouns(data: Path, part: str) -> Examples:
    names, nouns = (load_examples(data / f"{kind}-{part}.txt.xz") for kind in ("ne", "cn"))
    return Examples(names + nouns, ["CBT-style stories"])


def train_further(start: Path, output: Path, train: Examples) -> None:
    """With Muon again, at half the rate. The recipe for fine-tuning is too gentle for this much data."""
    model, tokenizer = load_checkpoint(start)
    arguments = TrainingArguments(
        str(output),
        num_train_epochs=EPOCHS,
        per_device_train_batch_size=BATCH,
        warmup_steps=0.02,
        seed=1,
        save_steps=1000,
        save_total_limit=1,
        report_to="none",
        dataloader_pin_memory=False,
    )
    trainer = hf_mrc.QuestionAnsweringTrainer(model, arguments, train_dataset=train, processing_class=tokenizer)
    trainer.optimizer = Muon(model, SECOND_RATE, WEIGHT_DECAY)
    output.mkdir(exist_ok=True)
    trainer.train(get_last_checkpoint(output))
    trainer.save_model()


def main() -> None:
    arguments = parse_folders("tools.bundled.cloze", __doc__)
    keep_freed_memory()
    train, validation = names_and_nouns(arguments.data, "train"), names_and_nouns(arguments.data, "valid")
    trained, further, reranked = (arguments.output / name for name in ("trained", "further", "reranked"))
    options = {"rerank": False, "epochs": EPOCHS, "resume": True, "settings": {"save_steps": 1000}}
    hf_mrc.train("aoa", train, validation=validation, output=trained, **options)
    train_further(trained, further, train)
    model, tokenizer = load_checkpoint(further)
    hf_mrc.fit_reranker(model, tokenizer, train, validation, min_count=MIN_COUNT)
    model.save_pretrained(reranked)
    tokenizer.save_pretrained(reranked)
    pack(reranked, arguments.output / "packed")


if __name__ == "__main__":
    main()
