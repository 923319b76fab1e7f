"""The page that shows what a model attended to."""
