"""Multi-head quantisation: each of K slices of a latent snaps to its own codebook."""

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn import functional

from g1_model.errors import InputError, UnknownNameError


class Quantiser(nn.Module):
    """K codebooks of C codes of D numbers.

    With `kind="ema"`, each code is the running mean of the latents that chose it. With
    `kind="fsq"`, the codes are a fixed grid in the unit cube, which bounds the latents.
    """

    codebooks: Tensor
    usage: Tensor

    def __init__(self, heads: int, codes: int, size: int, kind: str = "ema") -> None:
        super().__init__()
        if kind not in ("ema", "fsq"):
            raise UnknownNameError("quantiser", kind, ("ema", "fsq"))
        self.learned = kind == "ema"
        codebooks = 0.5 * torch.randn(heads, codes, size)
        if not self.learned:
            levels = round(codes ** (1 / size))
            if levels**size != codes:
                raise InputError(f"FSQ needs codes = levels ^ {size}, and {codes} is not")
            centres = (2 * torch.arange(levels) + 1) / levels - 1
            codebooks[:] = torch.cartesian_prod(*[centres] * size).view(codes, size)
        self.register_buffer("codebooks", codebooks)
        self.register_buffer("usage", torch.full([heads, codes], 1 / codes))

    def nearest(self, latent: Tensor) -> Tensor:
        """`[..., K]` the index of the code nearest to each slice of `[..., K D]`."""
        slices = latent.unflatten(-1, (len(self.codebooks), 1, -1))
        return (slices - self.codebooks).square().sum(dim=-1).argmin(dim=-1)

    def one_hot(self, indices: Tensor) -> Tensor:
        """`[..., K, C]` of indices `[..., K]`."""
        codes = torch.arange(self.codebooks.shape[1], device=indices.device)
        return (indices[..., None] == codes).float()

    def lookup(self, choice: Tensor) -> Tensor:
        """`[..., K D]` the codes for one-hot `[..., K, C]`; zero where a head has none."""
        with torch.autocast(choice.device.type, enabled=False):
            return choice.flatten(-2) @ self._block_diagonal()

    def _block_diagonal(self) -> Tensor:
        """`[K C, K D]` the codebooks as one matrix."""
        heads, codes, size = self.codebooks.shape
        own = torch.eye(int(heads), device=self.codebooks.device)[:, None, :, None]
        return (own * self.codebooks[:, :, None]).view(heads * codes, heads * size)

    def forward(self, latent: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the quantised latent, the indices and the commitment loss.

        Gradients pass straight through to `latent`.
        """
        latent = latent.float() if self.learned else latent.float().tanh()
        indices = self.nearest(latent.detach())
        choice = self.one_hot(indices)
        codes = self.lookup(choice)
        if self.training and self.learned and latent.requires_grad:
            self._update(latent.detach(), choice)
        commitment = functional.mse_loss(latent, codes) * self.learned
        return latent + (codes - latent).detach(), indices, commitment

    @torch.no_grad()
    def _update(self, latent: Tensor, choice: Tensor, decay: float = 0.97) -> None:
        heads, codes, size = self.codebooks.shape
        slices, choice = latent.reshape(-1, heads, size), choice.reshape(-1, heads, codes)
        # The last term is a random latent for each code, which revives the unused ones.
        shares = choice.mean(dim=0)[..., None]
        sums = (choice[..., None] * slices[:, :, None]).mean(dim=0)
        spare = slices[torch.randint(len(slices), [codes])].transpose(0, 1)
        statistics = torch.cat([shares, sums, spare], dim=2)
        if dist.is_initialized():
            dist.all_reduce(statistics)
            statistics /= dist.get_world_size()
        shares, sums, spare = statistics.split([1, size, size], dim=2)
        total = decay * self.usage[..., None] * self.codebooks + (1 - decay) * sums
        self.usage.lerp_(shares[..., 0], 1 - decay)
        unused = self.usage < 0.03 / codes
        self.codebooks.copy_(torch.where(unused[..., None], spare, total / self.usage[..., None]))
        self.usage.masked_fill_(unused, 0.3 / codes)
