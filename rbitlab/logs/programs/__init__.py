"""One file for each program that writes logs. `known.py` lists them."""
