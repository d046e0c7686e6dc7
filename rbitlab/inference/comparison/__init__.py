"""Comparing conditions: the rival models, their adequacy, the contrasts and the verdict."""
