"""What published studies tell: fits to printed recall rates, and meta-analysis."""
