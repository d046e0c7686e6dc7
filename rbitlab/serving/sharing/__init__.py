"""Results that every visitor would get alike, computed once for a server.

| File | Job |
|---|---|
| `store.py` | Keeps the results in files, and lets one kernel compute while the others wait |
| `fingerprint.py` | Says whether two runs of a study start from the same code and data |
| `guard.py` | Says whether this kernel has met anything that is its visitor's own |
"""
