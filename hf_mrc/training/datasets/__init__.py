"""From examples to the labelled windows of each epoch, and their order."""
