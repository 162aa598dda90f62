"""The PyTorch baseline: the same network, trained with straight-through estimators."""

from dataclasses import dataclass

import numpy as np
import torch


@dataclass(frozen=True)
class PeerSettings:
    """The settings of Adam with a cosine decay, on the cross-entropy of the votes."""

    steps: int = 1000
    batch: int = 256
    rate: float = 0.1
    softness: float = 4.0  # the hidden sign has the gradient of tanh(h / softness) at 51 inputs
    temperature: float = 1.5
    noise: float = 0.0
    spread: float = 0.1  # of the first latent weights
    centring: float = 0.0  # the share of the inputs' mean that the gradient ignores


def train_peer(
    inputs: np.ndarray, labels: np.ndarray, settings: PeerSettings, seed: int, per_class: int = 15
) -> np.ndarray:
    """Return weights of -1 and +1, with a line for each perceptron."""
    torch.manual_seed(seed)
    x, y = torch.tensor(inputs, dtype=torch.float32), torch.tensor(labels, dtype=torch.long)
    classes, width = int(labels.max()) + 1, x.shape[1]
    softness = settings.softness * (width / 51) ** 0.5
    latent = (settings.spread * torch.randn(width, classes * per_class)).requires_grad_()
    adam = torch.optim.Adam([latent], settings.rate, betas=(0.9, 0.99), fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, settings.steps)
    ignored = settings.centring * x.mean(0)
    # Drawn once: fresh random numbers for every step would double the peer's time.
    if settings.noise:
        redrawn = torch.rand(16384 + settings.batch, width) < settings.noise
        donated = torch.where(torch.rand(redrawn.shape) < (x > 0).float().mean(0), 1.0, -1.0)
    for step, rows in enumerate(torch.randint(len(x), (settings.steps, settings.batch))):
        batch = x[rows]
        if settings.noise:
            window = slice(start := step * 257 % 16384, start + settings.batch)
            batch = torch.where(redrawn[window], donated[window], batch)
        weights = latent + (latent.sign() - latent).detach()
        hidden = batch @ weights
        if settings.centring:
            # Nearly constant inputs would all flip at once, and saturate their perceptron.
            offset = ignored @ weights
            hidden = hidden - (offset - offset.detach())
        soft = torch.tanh(hidden / softness)
        outputs = soft + ((hidden - 0.5).sign() - soft).detach()
        scores = outputs.view(len(rows), classes, per_class).sum(2)
        adam.zero_grad()
        torch.nn.functional.cross_entropy(scores / settings.temperature, y[rows]).backward()
        adam.step()
        schedule.step()
        with torch.no_grad():
            latent.clamp_(-1, 1)
    return np.where(latent.detach().numpy().T > 0, 1, -1).astype(np.int8)
