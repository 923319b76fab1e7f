"""Train a small R-Net from GloVe vectors. VECTORS is a file, or a name such as glove.6B.100d.

python examples/train_rnet_from_glove.py TRAIN_FILE VALIDATION_FILE VECTORS OUTPUT_DIR
"""

import sys

import torch
from transformers import TrainingArguments, set_seed

import hf_mrc

train_file, validation_file, vectors, output = sys.argv[1:]
set_seed(0)
config = hf_mrc.RNetConfig(hidden_size=64, num_encoder_layers=2, share_encoder=True, word_match="encoder")
model, tokenizer = hf_mrc.build_reader(config, train_file, vectors)

arguments = TrainingArguments(
    output, learning_rate=2.5e-3, per_device_train_batch_size=32, use_cpu=not torch.cuda.is_available()
)
trainer = hf_mrc.QuestionAnsweringTrainer(model, arguments, train_dataset=train_file, processing_class=tokenizer)
trainer.train()
print("F1:", trainer.evaluate(validation_file)["eval_f1"])
trainer.save_model()
