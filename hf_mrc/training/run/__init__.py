"""A whole run by recipe, from data files to a folder with the best model."""
