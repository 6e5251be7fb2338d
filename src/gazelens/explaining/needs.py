"""What a method may need of a model."""

ATTENTION = "attention"
"""The attention weights of the pass that all methods share."""
ALL_LAYERS = "attention_in_all_layers"
"""Layers that pass information between tokens only through attention."""
GRADIENTS = "gradients"
"""A backward pass through the shared forward pass."""
RULES = "lrp_rules"
"""A backward pass under the rules of LRP or AttnLRP."""
RERUNS = "reruns"
"""Further passes, on changed input."""

NEEDS = (ATTENTION, ALL_LAYERS, GRADIENTS, RULES, RERUNS)
