"""Labels, the Trainer subclass, recipes and metrics."""
