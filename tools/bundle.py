"""Copies a trained R-Net into the package, with its weights as float16: python tools/bundle.py DIR"""

import sys

import torch
from transformers import AutoTokenizer

import hf_mrc

if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    hf_mrc.RNetForQuestionAnswering.from_pretrained(sys.argv[1], dtype=torch.float16).save_pretrained(
        hf_mrc.DEFAULT_MODEL
    )
    AutoTokenizer.from_pretrained(sys.argv[1]).save_pretrained(hf_mrc.DEFAULT_MODEL)
