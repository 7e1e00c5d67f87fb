"""QMIX as it is usually written in PyTorch: padded episodes, and a loop over a GRUCell.

Only the cell is inside the loop, Adam is fused, and the target is one step, so that it is no slower
than it has to be.
"""

import copy

import torch
from torch import nn
from torch.nn import functional


def two_layers(inputs, hidden, outputs):
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Networks(nn.Module):
    def __init__(self, agents, inputs, choices, state, settings):
        super().__init__()
        (width,), mixer, hyper = settings.hidden, settings.mixer_width, settings.hypernetwork_width
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, choices)
        self.cell = nn.GRUCell(width, width)
        self.w1, self.b1 = two_layers(state, hyper, agents * mixer), nn.Linear(state, mixer)
        self.w2, self.b2 = two_layers(state, hyper, mixer), two_layers(state, mixer, 1)

    def values(self, inputs):
        """[step, episode, agent, choice]."""
        memory, memories = None, []
        for x in self.first(inputs).relu().flatten(1, 2):
            memories.append(memory := self.cell(x, memory))
        return self.last(torch.stack(memories)).unflatten(1, inputs.shape[1:3])

    def mixed(self, values, actions, states):
        chosen = values.gather(3, actions)
        weights = self.w1(states).abs().unflatten(2, (chosen.shape[2], -1))
        hidden = functional.elu((chosen * weights).sum(2) + self.b1(states))
        return (hidden * self.w2(states).abs()).sum(2) + self.b2(states)[..., 0]


class PlainQmix:
    def __init__(self, batch, settings):
        """`batch` gives the sizes, and `settings` are those of Sparring's learner."""
        sizes = *batch["inputs"].shape[2:], batch["masks"].shape[3], batch["states"].shape[2]
        self.live, self.settings = Networks(*sizes, settings), settings
        self.target = copy.deepcopy(self.live).requires_grad_(False)
        self.adam = torch.optim.Adam(self.live.parameters(), 5e-4, fused=True)

    def update(self, batch):
        """Columns are [step, episode, ...]. An episode's last step is the moment after its end."""
        settings, states = self.settings, batch["states"]
        values = self.live.values(batch["inputs"])
        value = self.live.mixed(values[:-1], batch["actions"][:-1], states[:-1])
        with torch.no_grad():
            best = values[1:].masked_fill(~batch["masks"][1:], -torch.inf).argmax(3, keepdim=True)
            later = self.target.mixed(self.target.values(batch["inputs"])[1:], best, states[1:])
            target = batch["rewards"][:-1] + settings.gamma * batch["goes_on"][1:] * later
        decided = batch["filled"][1:]
        loss = ((value - target) * decided).square().sum() / decided.sum()
        self.adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.live.parameters(), settings.max_gradient_norm, foreach=True)
        self.adam.step()
        with torch.no_grad():
            for slow, live in zip(self.target.parameters(), self.live.parameters(), strict=True):
                slow.lerp_(live, settings.tau)
        return loss.item()


def padded(sample, lengths, rewards):
    """Episodes from Sparring's replay, where they lie end to end, padded to the longest."""
    rows = {name: column.movedim(-1, 0) for name, column in sample.items()}
    count, agents = rows["acts"].shape
    identities = torch.eye(agents).expand(count, -1, -1)
    columns = {
        "inputs": torch.cat([rows["observations"], rows["last_actions"], identities], dim=2),
        "actions": rows["actions"].long(),
        "masks": rows["masks"].bool(),
        "states": rows["states"][:, 0],
        "rewards": torch.from_numpy(rewards),
        "goes_on": rows["acts"].amax(1),
        "filled": torch.ones(count),
    }
    return {
        name: nn.utils.rnn.pad_sequence(column.split(lengths.tolist()))
        for name, column in columns.items()
    }
