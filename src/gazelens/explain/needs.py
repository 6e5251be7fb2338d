"""What a method may need of a model."""

from gazelens.errors import GazelensError

ATTENTION = "attention"
"""The attention weights of the pass that all methods share."""
GRADIENTS = "gradients"
"""A backward pass through it."""
RULES = "lrp_rules"
"""The same, under the rules of LRP or AttnLRP."""
RERUNS = "reruns"
"""Further passes, on changed input."""

NEEDS = (ATTENTION, GRADIENTS, RULES, RERUNS)


class LackingError(GazelensError):
    """The model cannot give what a method needs. The other methods go on."""
