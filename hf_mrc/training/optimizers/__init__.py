"""The recipes' optimizers."""
