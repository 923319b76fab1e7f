"""The N-best re-ranker of the Attention-over-Attention reader: language models, word classes and MIRA."""
