"""The word and character tokenizer. Files here import only their siblings."""
