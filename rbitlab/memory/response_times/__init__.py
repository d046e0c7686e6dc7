"""Response times: their distributions, and models of accuracy and time together."""
