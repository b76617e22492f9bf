"""Two measures of each token's importance that owe nothing to attention."""

import torch
from torch import Tensor

from explainee.attention.interface import Attender, alike_in_length, total_variation

TOKENS_AT_ONCE = {"cpu": 2048, "cuda": 32768}


def gradient_importance(model: Attender, embedded: Tensor, mask: Tensor) -> Tensor:
    """|gradient · embedding| of the predicted class's probability, with attention held constant."""
    with torch.enable_grad():
        embedded = embedded.detach().requires_grad_()
        logits = model(embedded, mask).own_logits().double()
        # Through the log-odds, whose gradient does not underflow where the model is sure.
        top, predicted = logits.max(dim=1, keepdim=True)
        log_odds = top - logits.scatter(1, predicted, -torch.inf).logsumexp(dim=1, keepdim=True)
        (slope,) = torch.autograd.grad(log_odds.sum(), embedded)
    return (
        (slope * embedded).sum(dim=2).abs() * log_odds.sigmoid() * (-log_odds).sigmoid()
    ).detach()


def leave_one_out(model: Attender, embedded: Tensor, mask: Tensor, probabilities: Tensor) -> Tensor:
    """How far the output moves from `probabilities`, (item, class), without each token."""
    (items, tokens), changes = mask.nonzero().T, probabilities.new_zeros(mask.shape)
    left = mask.sum(dim=1)[items] - 1
    for batch in alike_in_length(left.tolist(), TOKENS_AT_ONCE.get(mask.device.type, 2048)):
        item, token, places = (
            items[batch],
            tokens[batch],
            torch.arange(int(left[batch[-1]])).to(left),
        )
        shorter = embedded[item[:, None], places + (places >= token[:, None])]
        after = model(shorter, places < left[batch, None]).probabilities()[:, 0]
        changes[item, token] = total_variation(after, probabilities[item])
    return changes
