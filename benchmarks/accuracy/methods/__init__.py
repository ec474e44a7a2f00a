"""A module for each method. Its `fit(training, seed)` gives a `Model`, and sees no test record."""
