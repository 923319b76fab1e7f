"""The release, and what the code in its checkpoints and exports needs. The package's own needs are in setup.cfg."""

__version__ = "0.2.0"

OLDEST_PYTHON = "3.11"
CHECKPOINT_REQUIREMENTS = ("torch>=2.11", "transformers>=5.17,<6")
EXPORT_REQUIREMENTS = ("numpy>=2", "onnxruntime>=1.20", "regex>=2025.10.22")
PIECES_REQUIREMENT = "tokenizers>=0.23.1"  # For an export with a contextual encoder.
