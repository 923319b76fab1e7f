"""Train a small Attention-over-Attention reader on cloze questions, and give it a re-ranker.

python examples/train_aoa_and_rerank.py TRAIN_FILE VALIDATION_FILE TEST_FILE OUTPUT_DIR
"""

import sys

import torch
from transformers import TrainingArguments, set_seed

import hf_mrc

train, validation, test = (hf_mrc.read_examples(file) for file in sys.argv[1:4])
set_seed(0)
model, tokenizer = hf_mrc.build_reader(hf_mrc.AoAConfig(embedding_size=96, hidden_size=96, embedding_l2=0), train)

arguments = TrainingArguments(
    sys.argv[4], learning_rate=3e-3, per_device_train_batch_size=32, use_cpu=not torch.cuda.is_available()
)
trainer = hf_mrc.QuestionAnsweringTrainer(model, arguments, train_dataset=train, processing_class=tokenizer)
trainer.train()
print("The reader alone:", trainer.evaluate(test)["eval_accuracy"])

print("Weights:", hf_mrc.fit_reranker(model, tokenizer, train, validation))
print("Re-ranked:", trainer.evaluate(test)["eval_accuracy"])
trainer.save_model()
