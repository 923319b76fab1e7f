"""The word and character tokenizer, and its vocabulary. Files here import only their siblings."""
