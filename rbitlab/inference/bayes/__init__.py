"""Posteriors, their sampler, predictions from them, and Bayes factors."""
