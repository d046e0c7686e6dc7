"""Mixed models in which participants and items are crossed random effects.

Read them in this order: `effects` says who differs in what, `equations` solves for the effects
given their variances, and `variances` updates those. `linear` and `nonlinear` alternate the two.
`columns` and `partition` let the equations skip what is zero.
"""
