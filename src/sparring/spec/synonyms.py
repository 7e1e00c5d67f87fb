"""Finds the setting behind an abbreviation, or behind the name that other libraries give it."""

import re
from collections.abc import Iterable

_OTHER_NAMES = {
    "learner.learning_rate": "lr learning_rate step_size actor_lr critic_lr policy_lr",
    "gamma": "discount discount_factor",
    "gae_lambda": "lambda lam gae",
    "td_lambda": "lambda lam",
    "clip": "clip_range clip_param clip_eps clip_ratio clip_epsilon eps epsilon",
    "entropy": "ent_bonus entropy_bonus",
    "value_weight": "vf value_loss",
    "max_gradient_norm": "grad_clip gradient_clip clip_grad clip_grad_norm grad_norm_clip",
    "hidden": "layers net_arch hidden_size hidden_dim hiddens fcnet_hiddens width",
    "epochs": "update_epochs ppo_epoch sgd_iter",
    "batch_size": "train_batch_size rollout_length n_steps num_steps",
    "minibatches": "minibatch_size mini_batch",
    "replay_size": "buffer buffer_size replay_buffer_size capacity",
    "warmup_steps": "learning_starts start_steps",
    "update_every": "train_freq train_frequency",
    "target_every": "target_update_interval target_update_freq target_network_frequency",
    "tau": "polyak",
    "memory": "rnn lstm gru recurrent",
    "share_weights": "parameter_sharing share_params share_param",
    "name": "algo algorithm",
    "games": "episodes eval_episodes",
    "run.steps": "steps timesteps total_steps total_timesteps max_steps budget",
    "minutes": "time time_limit duration",
    "run.worlds": "worlds envs environments",
    "run.actors": "workers",
    "run.seed": "seed random_seed",
    "run.device": "device gpu cuda",
}
"""A key with its section is offered in the other sections too."""

_FILLER = {"n", "num", "use", "coef", "coeff", "coefficient", "fn"}


def meant_by(name: str, keys: Iterable[str], *, synonyms: bool = True) -> str | None:
    """The key that `name` stands for, among dotted `keys` or in another section."""
    by_name = {key.rpartition(".")[2]: key for key in reversed(list(keys))}
    words = _words(name)
    plain = "_".join(words)
    renamed = [key for key, names in _OTHER_NAMES.items() if {name, plain} & {*names.split()}]
    shortened = sorted((own for own in by_name if _abbreviates(words, _words(own))), key=len)
    for found in [*renamed, *shortened] if synonyms else shortened:
        if (own := found.rpartition(".")[2]) in by_name or own != found:
            return by_name.get(own, found)
    return None


def _words(name: str) -> list[str]:
    words = re.split(r"[_\W]+", name.casefold().replace("aliz", "alis"))
    return [word for word in words if word and word not in _FILLER]


def _abbreviates(short: list[str], whole: list[str]) -> bool:
    """Whether it is the initials, as `bs`, or the start of the first words, as `norm_obs`."""
    if len(whole) > 1 and short == ["".join(word[0] for word in whole)]:
        return True
    return 0 < len(short) <= len(whole) and all(map(str.startswith, whole, short))
