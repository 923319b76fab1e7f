"""The Trainer subclass, new models, and what is fitted to a trained one."""
