"""`InputError` for this folder, whose files must also run where the package is not installed."""

try:
    from hf_mrc.errors import InputError
except ImportError:
    InputError = ValueError  # type: ignore[assignment,misc]

__all__ = ["InputError"]
