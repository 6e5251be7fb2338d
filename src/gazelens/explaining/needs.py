"""What a method may need of a model."""

ATTENTION = "attention"
"""The attention weights of the pass that all methods share."""
GRADIENTS = "gradients"
"""A backward pass through it."""
RULES = "lrp_rules"
"""The same, under the rules of LRP or AttnLRP."""
RERUNS = "reruns"
"""Further passes, on changed input."""

NEEDS = (ATTENTION, GRADIENTS, RULES, RERUNS)
