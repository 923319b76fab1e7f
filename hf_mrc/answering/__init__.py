"""From text to windows, and from logits to answers. Files here import only their siblings."""
