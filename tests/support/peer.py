"""The methods made the usual way, sharing no code with gazelens.

Tests take these as the right answers, and the benchmark as the speed to beat. The model must have
been loaded with eager attention.
"""

import torch
from captum.attr import FeatureAblation, LayerGradientXActivation, LayerIntegratedGradients
from torch import nn
from torch.overrides import TorchFunctionMode

_GATED = ("modernbert", "llama", "mistral", "qwen", "gemma")


def context_of(encoded):
    parts = encoded.sequence_ids()
    last = max(part for part in parts if part is not None)
    return [index for index, part in enumerate(parts) if part == last]


@torch.no_grad()
def forward(model, encoded):
    return model(**encoded, output_attentions=True)


def best_span(output, context):
    starts, ends = output.start_logits[0].tolist(), output.end_logits[0].tolist()
    spans = [(a, b) for a in context for b in range(a, min(a + 30, context[-1] + 1))]
    return max(spans, key=lambda span: starts[span[0]] + ends[span[1]])


def attention_methods(attentions, context):
    """`context` lists the tokens whose attention is read."""
    layers = [layer[0].mean(dim=0) for layer in attentions]
    rollout = identity = torch.eye(len(layers[0]), device=layers[0].device)
    for layer in layers:
        residual = layer + identity
        rollout = residual / residual.sum(dim=1, keepdim=True) @ rollout
    matrices = {"attention_first": layers[0], "attention_last": layers[-1], "rollout": rollout}
    return {name: matrix[context].sum(dim=0).cpu().numpy() for name, matrix in matrices.items()}


def explained(model, encoded, target):
    """From token ids to the explained score.

    `target` is a class, a tuple of a span's first and last token, or a list of an answer's ids.
    """

    def score(input_ids):
        rows = len(input_ids)
        inputs = {key: value.expand(rows, -1) for key, value in encoded.items()}
        inputs["input_ids"] = input_ids
        if isinstance(target, int):
            return model(**inputs).logits[:, target]
        if isinstance(target, tuple):
            output = model(**inputs)
            return output.start_logits[:, target[0]] + output.end_logits[:, target[1]]
        if model.config.is_encoder_decoder:
            logits = model(**inputs, labels=torch.tensor([target] * rows)).logits
        else:
            logits = model(**inputs, logits_to_keep=len(target), use_cache=False).logits
        return logits[:, range(len(target)), target].sum(dim=1)

    return score


def with_answer(tokenizer, prompt, answer):
    """A decoder's input for a forced answer, and that answer's ids."""
    if tokenizer.chat_template:
        turn = [{"role": "user", "content": prompt}]
        prompt = tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True)
    else:
        prompt, answer = f"{prompt}\n\nAnswer:", f" {answer}"
    ids, target = (tokenizer(s, add_special_tokens=False)["input_ids"] for s in (prompt, answer))
    ids = torch.tensor([ids + target[:-1]])
    return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}, target


def word_embeddings(model):
    stack = model.get_encoder() if model.config.is_encoder_decoder else model
    return stack.get_input_embeddings()


def gradient_x_input(model, encoded, target):
    layer = getattr(model.base_model, "embeddings", word_embeddings(model))
    captum = LayerGradientXActivation(explained(model, encoded, target), layer)
    return captum.attribute(encoded["input_ids"])[0].sum(dim=-1).detach().cpu().numpy()


def lrp(model, encoded, target):
    with _Detached(model, attnlrp=False):
        return gradient_x_input(model, encoded, target)


def attnlrp(model, encoded, target):
    with _Detached(model, attnlrp=True):
        return gradient_x_input(model, encoded, target)


def integrated_gradients(model, encoded, target, hidden_ids):
    """Each token's score, and Captum's completeness error."""
    captum = LayerIntegratedGradients(explained(model, encoded, target), word_embeddings(model))
    scores, error = captum.attribute(
        encoded["input_ids"], hidden_ids, return_convergence_delta=True
    )
    return scores[0].sum(dim=-1).detach().cpu().numpy(), float(error)


@torch.no_grad()
def occlusion(model, encoded, target, hidden_ids, word_of, batch=1):
    """`word_of` has each token's word, and one number more for all that are not the text's."""
    scores = FeatureAblation(explained(model, encoded, target)).attribute(
        encoded["input_ids"], hidden_ids, feature_mask=word_of[None], perturbations_per_eval=batch
    )[0]
    return [float(scores[word_of == word][0]) for word in range(int(word_of.max()))]


class _Detached(TorchFunctionMode):
    """The rules as their authors write them: `detach()` in the forward pass.

    AttnLRP gives each factor of a product of two activations half of the relevance.
    """

    def __init__(self, model, attnlrp):
        super().__init__()
        self.attnlrp, self.kind, self.gate = attnlrp, model.config.model_type, None
        self.is_gated = any(name in self.kind for name in _GATED)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is nn.functional.softmax and not self.attnlrp:
            return function(args[0].detach(), *args[1:], **kwargs)
        # GPT-2 spells its GELU out, so there the tanh is the gate.
        if function in (torch.rsqrt, torch.sqrt) or (
            function is torch.tanh and self.kind == "gpt2"
        ):
            return function(args[0].detach())
        if function in (nn.functional.gelu, nn.functional.silu, torch.tanh):
            x = args[0]
            output = x * (function(x.detach(), **kwargs) / x.detach()).nan_to_num()
            self.gate = output if self.is_gated and function is not torch.tanh else None
            return output
        if function is nn.functional.layer_norm:
            centred = args[0] - args[0].mean(dim=-1, keepdim=True)
            divisor = (centred.detach().square().mean(dim=-1, keepdim=True) + kwargs["eps"]).sqrt()
            scaled = centred / divisor * kwargs["weight"]
            return scaled if kwargs["bias"] is None else scaled + kwargs["bias"]
        is_gating = function is torch.Tensor.mul and args[0] is self.gate
        if is_gating and not self.attnlrp:
            return args[0].detach() * args[1]
        output = function(*args, **kwargs)
        if self.attnlrp and (is_gating or function in (torch.matmul, torch.bmm)):
            return output / 2 + output.detach() / 2
        return output
