"""Word vectors from files, the Hub and encoders, and the choice of a vocabulary."""
