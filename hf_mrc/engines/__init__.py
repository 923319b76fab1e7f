"""Arrays in, logits out. Only `torch_engine` and `weight_cache` import torch."""
