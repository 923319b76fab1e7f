"""Fine-tune the bundled R-Net with the usual recipe for BERT, and a plain Trainer.

python examples/fine_tune_with_trainer.py TRAIN_FILE OUTPUT_DIR
"""

import sys

import torch
from transformers import AutoModelForQuestionAnswering, AutoTokenizer, Trainer, TrainingArguments

import hf_mrc

train_file, output = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(hf_mrc.DEFAULT_MODEL)
model = AutoModelForQuestionAnswering.from_pretrained(hf_mrc.DEFAULT_MODEL)


def label_windows(rows):
    cutting = {"truncation": "only_second", "max_length": 384, "stride": 128, "return_overflowing_tokens": True}
    windows = tokenizer(rows["question"], rows["context"], **cutting)
    starts, ends = [], []
    for window, row in enumerate(windows.pop("overflow_to_sample_mapping")):
        answers, span = rows["answers"][row], [None]
        if answers["text"] and (start := answers["answer_start"][0]) >= 0:
            characters = start, start + len(answers["text"][0]) - 1
            span = [windows.char_to_token(window, character, sequence_index=1) for character in characters]
        first, last = (0, 0) if None in span else span  # [CLS] says that the answer is not in this window.
        starts.append(first)
        ends.append(last)
    return {**windows, "start_positions": starts, "end_positions": ends}


examples = hf_mrc.read_examples(train_file)
features = examples.map(label_windows, batched=True, remove_columns=examples.column_names)
arguments = TrainingArguments(output, learning_rate=1e-3, num_train_epochs=2, use_cpu=not torch.cuda.is_available())
trainer = Trainer(model, arguments, train_dataset=features, processing_class=tokenizer)
trainer.train()
trainer.save_model()
