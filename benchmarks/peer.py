"""The PyTorch baseline: the same network, trained by gradient descent on the means of its weights.

If each weight is a random sign, a perceptron's sum is nearly normal, and its expected output is a
smooth function of the means. A growing penalty drives those to -1 and +1. On the folds kept for
tuning, this beat straight-through estimators.
"""

from dataclasses import dataclass

import numpy as np
import torch


@dataclass(frozen=True)
class PeerSettings:
    """The settings of Adam, on the cross-entropy of the expected votes."""

    steps: int = 12_000
    batch: int = 512
    rate: float = 0.1  # it falls to nothing in the last third
    temperature: float = 2.2  # of the softmax, in votes
    penalty: float = 1.5  # on the weights' variance, at the end


def train_peer(
    inputs: np.ndarray, labels: np.ndarray, settings: PeerSettings, seed: int, per_class: int = 15
) -> np.ndarray:
    """Return weights of -1 and +1, with a line for each perceptron."""
    torch.manual_seed(seed)
    x, y = torch.tensor(inputs), torch.tensor(labels, dtype=torch.long)
    classes = int(labels.max()) + 1
    means = (0.3 * torch.randn(x.shape[1], classes * per_class)).clamp(-1, 1).requires_grad_()
    adam = torch.optim.Adam([means], settings.rate, betas=(0.9, 0.99), fused=True)
    for step, rows in enumerate(torch.randint(len(x), (settings.steps, settings.batch))):
        done, variances = step / settings.steps, 1 - means**2
        # This tanh is close to the error function, and much cheaper.
        outputs = torch.tanh(x[rows].float() @ (0.8 * means * (variances.sum(0) + 1).rsqrt()))
        scores = outputs.view(len(rows), classes, per_class).sum(2) / settings.temperature
        loss = torch.nn.functional.cross_entropy(scores, y[rows])
        adam.zero_grad()
        (loss + settings.penalty * done**2 * variances.mean()).backward()
        adam.param_groups[0]["lr"] = settings.rate * min(1, 3 * (1 - done) + 0.02)
        adam.step()
        with torch.no_grad():
            means.clamp_(-1, 1)
    return np.where(means.detach().numpy().T > 0, 1, -1).astype(np.int8)
