"""The types of the arguments that name models, tokenizers and methods.

They are strings, so that naming them does not import torch.
"""

from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from numpy.typing import ArrayLike
    from torch import Tensor
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

    from gazelens.explaining.explainer import Explainer
    from gazelens.explaining.methods.base import Method
    from gazelens.explaining.probe import Probe
    from gazelens.files import PathLike
    from gazelens.scanpaths.classifier import Classifier

ModelLike: TypeAlias = "PathLike | PreTrainedModel | Classifier | Explainer"
"""A Hugging Face id, a folder, a loaded model, or an explainer of one."""
Models: TypeAlias = "ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike] | None"
"""One model, a list of them, or a dict by name."""
TokenizerLike: TypeAlias = "PathLike | PreTrainedTokenizerBase | None"

MethodLike: TypeAlias = "str | Method | type[Method] | Callable[[Probe], ArrayLike | Tensor]"
"""A built-in method's name, a `Method`, or a function from a probe to a score for each word."""
Methods: TypeAlias = "MethodLike | Sequence[MethodLike] | Mapping[str, MethodLike] | None"
"""One method, a list of them, or a dict by name."""
