"""Proximal policy optimisation, with exploration noise of a given size."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from g1_model.errors import MotionBricksError
from g1_tracking_bridge import PERIOD
from g1_tracking_bridge.trackers.builtin_io import OBSERVATION_SIZE
from motionbricks_training.tracker.environment import Environment
from motionbricks_training.tracker.networks import Agent, SymmetricMlp, evaluate

HORIZON = 24  # Ticks between updates.
_MINIBATCH = 2048
_EPOCHS = 2
_CLIP = 0.25
_TRACE = 0.92  # GAE's lambda.
_CRITIC_RATE = 1e-3
_RATES = (1e-5, 5e-3)  # The actor's least and greatest.
_VALUE_SCALE = 10.0  # Reward for a critic's output of 1.
# Without bf16 instructions, a CPU is far slower in it.
_DTYPE = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


@dataclass(frozen=True, eq=False)
class Experience:
    """B ticks of robots' lives.

    Attributes:
        states: `[B, S]` normalised.
        means: `[B, 15]` the policy's outputs.
        actions: `[B, 15]` those with noise.
        advantages: `[B]` normalised.
        returns: `[B]` the critic's targets.
        figures: How the robots did, by name.
    """

    states: Tensor
    means: Tensor
    actions: Tensor
    advantages: Tensor
    returns: Tensor
    figures: dict[str, float]


@torch.no_grad()
def collect(agent: Agent, environment: Environment, noise: float, discount: float) -> Experience:
    """Run the policy for `HORIZON` ticks, with normal noise of size `noise` on its actions."""
    actor, critic = agent.actor.layers(), agent.critic.layers()
    states, means, actions, values, outcomes = [], [], [], [], []
    for tick in range(HORIZON + 1):
        state = agent.normalised(torch.from_numpy(environment.state)).to(_DTYPE)
        values.append(evaluate(critic, state)[:, 0].numpy() * _VALUE_SCALE)
        if tick < HORIZON:
            states.append(state)
            means.append(evaluate(actor, state[:, :OBSERVATION_SIZE]))
            actions.append(means[-1] + noise * torch.randn_like(means[-1]))
            outcomes.append(environment.step(actions[-1].numpy()))

    advantages = np.zeros((HORIZON + 1, len(state)), np.float32)
    for tick, (reward, fell, done, _) in reversed(list(enumerate(outcomes))):
        # An episode that is only cut short is worth what it was a tick before.
        following = np.where(done, values[tick] * ~fell, values[tick + 1])
        surprise = reward + discount * following - values[tick]
        advantages[tick] = surprise + discount * _TRACE * ~done * advantages[tick + 1]
    gains = torch.from_numpy(advantages[:-1]).flatten()
    reward, falls, _, velocity_error = np.mean(outcomes, axis=(0, 2)).tolist()
    return Experience(
        states=torch.cat(states),
        means=torch.cat(means),
        actions=torch.cat(actions),
        advantages=(gains - gains.mean()) / (gains.std() + 1e-6),
        returns=(gains + torch.from_numpy(np.concatenate(values[:-1]))) / _VALUE_SCALE,
        figures={
            "reward": reward,
            "falls_per_minute": falls * 60 / PERIOD,
            "velocity_error": velocity_error,
        },
    )


class Learner:
    """Improves an agent. The actor's learning rate adapts to a wanted size of update."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._rate = agent, 1e-4
        self._actor, self._critic = _optimisers(agent.actor), _optimisers(agent.critic)

    def update(self, batch: Experience, noise: float, wanted_kl: float) -> dict[str, float]:
        """Learn from a batch that was collected with `noise`. Returns figures by name."""
        agent, count = self._agent, len(batch.states)
        for optimiser in self._actor:
            optimiser.param_groups[0]["lr"] = self._rate
        before = (batch.actions - batch.means).square().sum(dim=1)
        for _ in range(_EPOCHS):
            for rows in torch.randperm(count).split(_MINIBATCH):
                states, advantages = batch.states.index_select(0, rows), batch.advantages[rows]
                means = evaluate(agent.actor.layers(), states[:, :OBSERVATION_SIZE])
                after = (batch.actions[rows] - means).square().sum(dim=1)
                ratio = ((before[rows] - after) / (2 * noise**2)).clamp(max=2).exp()
                clipped = ratio.clamp(1 - _CLIP, 1 + _CLIP)
                gain = torch.minimum(ratio * advantages, clipped * advantages).mean()
                values = evaluate(agent.critic.layers(), states)[:, 0]
                value_loss = (values - batch.returns[rows]).square().mean()
                loss = value_loss - gain
                if not loss.isfinite():
                    raise MotionBricksError("the tracker's training diverged")
                agent.zero_grad()
                loss.backward()
                for optimiser in self._actor + self._critic:
                    optimiser.step()
        kl = (means.detach() - batch.means[rows]).square().sum(dim=1).mean().item() / (2 * noise**2)
        change = np.clip((wanted_kl / (kl + 1e-9)) ** 0.25, 0.7, 1.3)
        self._rate = float(np.clip(self._rate * change, *_RATES))
        return {"kl": kl, "learning_rate": self._rate, "value_loss": value_loss.item()}


def _optimisers(net: SymmetricMlp) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers' matrices, and Adam for the rest."""
    matrices = [layer.weight for layer in net.halves]
    others = [*(layer.bias for layer in net.halves), *net.head.parameters()]
    return [
        torch.optim.Muon(
            matrices, _CRITIC_RATE, weight_decay=0.01, momentum=0.9, ns_steps=4,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.Adam(others, _CRITIC_RATE, betas=(0.9, 0.99), fused=True),
    ]  # fmt: skip
