"""What a method may need of a model."""

ATTENTION = "attention"
"""The attention weights of the pass that all methods share."""
ALL_LAYERS = "attention_in_all_layers"
"""That attention is the only way in which the layers pass information between tokens."""
GRADIENTS = "gradients"
"""A backward pass through it."""
RULES = "lrp_rules"
"""The same, under the rules of LRP or AttnLRP."""
RERUNS = "reruns"
"""Further passes, on changed input."""

NEEDS = (ATTENTION, ALL_LAYERS, GRADIENTS, RULES, RERUNS)
