"""Copies a trained R-Net into the package, with its weights as float16: python tools/bundle.py DIR"""

import json
import sys
from pathlib import Path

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
    for path in Path(hf_mrc.DEFAULT_MODEL).iterdir():
        path.chmod(0o644)
        if path.suffix == ".py":  # The package is its code.
            path.unlink()
        elif path.name.endswith("config.json"):
            settings = json.loads(path.read_text())
            kept = {name: value for name, value in settings.items() if name not in ("auto_map", "custom_pipelines")}
            path.write_text(json.dumps(kept, indent=2) + "\n")
