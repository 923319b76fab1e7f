"""Cloze examples as whole, labelled documents."""

import numpy as np
from torch.utils.data import Dataset
from transformers import PreTrainedModel

from hf_mrc.answering.call_forms import Sample
from hf_mrc.answering.decoding import Answer, score_window
from hf_mrc.answering.options import Options
from hf_mrc.answering.tasks import IDENTITY, MOST_DOCUMENT_WORDS, ClozeTask
from hf_mrc.answering.windows import Window
from hf_mrc.data.names import UNNAMED
from hf_mrc.data.repairs import report, require_most_labels
from hf_mrc.data.schema import Example, answer_texts, is_absent, require_answers
from hf_mrc.engines.torch_engine import TorchEngine
from hf_mrc.errors import InputError
from hf_mrc.tokenization.text_encoder import TextEncoder
from hf_mrc.training.datasets.window_dataset import LabelledWindow


class ClozeDataset(Dataset[LabelledWindow]):
    """A document is tokenized when its batch is made, since the tokens of a whole data set would take gigabytes.

    In training, an example whose answer is not a word of its document is left out. In evaluation it is scored.
    """

    def __init__(
        self, examples: list[Example], encoder: TextEncoder, options: Options, training: bool, strict: bool = False
    ) -> None:
        self.task, self.options = ClozeTask(encoder), options
        for example in examples:  # Bad input should stop the run now, and not hours into it.
            self.task.check_question(example["question"], encoder.encode(example["question"]))
            if len(example["context"]) > MOST_DOCUMENT_WORDS:
                self._window(example)
        self.names: list[str] = getattr(examples, "names", [UNNAMED])
        if training:
            require_answers(examples, "Training")
            usable = [self._has_word(example) for example in examples]
            ids = [one["id"] for one, fits in zip(examples, usable, strict=True) if not fits and not is_absent(one)]
            report(ids, "The answer is not one word of the context", "They are left out of training.", strict)
            if not any(usable):
                raise InputError(
                    "No question has its answer as a word of its context, so there is nothing to train on."
                )
            lost = [one for one, fits in zip(examples, usable, strict=True) if not fits and answer_texts(one)]
            require_most_labels(examples, lost, "Each must be one word of its context.")
            examples = [example for example, fits in zip(examples, usable, strict=True) if fits]
        self.examples = examples
        self.labelled = all(example["answers"] is not None for example in examples)
        self.lengths = np.array([len(example["context"]) for example in examples])
        self.passages = np.arange(len(examples))

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> LabelledWindow:
        example = self.examples[index]
        window = self._window(example)
        return LabelledWindow(window, self._positions(window, example) if self.labelled else None)

    def _window(self, example: Example) -> Window:
        question, context, encode = example["question"], example["context"], self.task.encoder.encode
        return self.task.windows(Sample(question, context), encode(question), encode(context), self.options)[0]

    def _answer_words(self, example: Example) -> list[int]:
        """The identities of the references that are one word."""
        return [words[0] for words in map(self.task.identities, answer_texts(example)) if len(words) == 1]

    def _positions(self, window: Window, example: Example) -> tuple[int, int]:
        """The answer's first occurrence in the model's input, as start and end, or [CLS] if the document lacks it."""
        words = window.context.rows[:, IDENTITY]
        found = (at + window.shift for word in self._answer_words(example) for at in np.flatnonzero(words == word))
        return (int(next(found, window.cls_position)),) * 2

    def _has_word(self, example: Example) -> bool:
        """The line at the answer's offset nearly always settles it, at a fraction of the cost."""
        context, wanted = example["context"], self._answer_words(example)
        start = max([*(example["answers"]["answer_start"] if example["answers"] else []), 0])
        line = context[context.rfind("\n", 0, start) + 1 :].partition("\n")[0]
        return any((self.task.identities(text) == word).any() for text in (line, context) for word in wanted)

    def answers(self, start_logits: np.ndarray, end_logits: np.ndarray, model: PreTrainedModel) -> list[Answer]:
        """Each example's best answer."""
        answers = []
        for example, *logits in zip(self.examples, start_logits, end_logits, strict=True):
            scored = score_window(self._window(example), np.stack(logits))
            sample = Sample(example["question"], example["context"], example.get("candidates"))
            answers += self.task.decode(TorchEngine(model), sample, [scored], self.options)
        return answers
