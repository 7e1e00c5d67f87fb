"""What each metric in metrics.jsonl means, for the report and for the manual."""

SIDE = {
    "episodes": "How many episodes the learner finished.",
    "episode_steps": "Their mean length.",
    "weighted_episode_steps": "The mean length of the episode that a step belongs to.",
    "return": "The shaped reward of an episode, per agent.",
    "terms": "The same, split by weighted term.",
    "term_deviations": "The deviation of each of those between episodes.",
    "payoff": "The unshaped payoff of an episode, per agent.",
    "score": "A win counts 1 and a draw a half. Exploration is on, and the opponents change. "
    "A game without winners has no score, and no other metric that counts wins.",
    "decided": "The share of games with a winner.",
    "opponents": "`games`, `score` and `payoff` against each. `live` is the other side's learner.",
    "movement": "How much a number of the observation changes in a step.",
    "contacts": "The share of steps at which a term of the payoff is earned.",
    "largest_reward": "The largest weighted reward of one step, in size.",
    "commonest": "For each discrete head, the share of an agent's commonest choice.",
    "shaking": "The share of continuous actions that swing over half their range and back.",
    "displacement": "The observation's net change over two steps, as a share of its path.",
    "mask_rules": "For each mask rule, the share of decisions at which it removed a choice.",
    "actors": "With run.actors. `lost`: actors replaced so far. Where they only play, `lag` and "
    "`largest_lag`: the learner's updates between the weights that acted and its own; and "
    "`waiting`: the share of its time so far that the learner has waited for them.",
    "test": "On some lines, against each test opponent and without exploration: `score`, "
    "`interval`, `win_rate`, `payoff`, `payoff_interval` and `games`. PPO samples its actions "
    "against an opponent. Alone it plays in the way that earns more, and `greedy` says which.",
    "learner": "The learner's own metrics, averaged over updates and the side's agents.",
}

LEARNER = {
    "updates": "Updates so far. For PPO, batches.",
    "learning_rate": "The optimiser's learning rate.",
    "sample_reuse": "Samples consumed for each one produced.",
    "policy_lag": "Gradient steps between playing a sample and learning from it.",
    "bounded_share": "The share of rewards that reward_bound cut.",
    "value": "The critic's or the mixer's mean estimate, in units of the reward.",
    "critic_loss": "MADDPG: the critic's loss, with rewards normalised.",
    "actor_loss": "MADDPG: the actor's loss.",
    "critic_gradient": "MADDPG: the norm of the critic's gradient, before clipping.",
    "actor_gradient": "MADDPG: the norm of the actor's gradient, before clipping.",
    "model_loss": "MADDPG: the loss of the inferred policies.",
    "action_change": "MADDPG: the squared change of action that smoothness penalises.",
    "policy_loss": "PPO: minus the clipped objective, with advantages normalised.",
    "value_loss": "PPO and AlphaZero: the loss of the values, with returns normalised.",
    "policy_gradient": "PPO and AlphaZero: the norm of the actor's gradient, before clipping.",
    "rule_loss": "PPO: minus the log of the probability that it keeps to the mask rules unaided.",
    "entropy": "PPO: the sum over heads, in nats.",
    "uniformity": "PPO, with entropy_target: the entropy, as a share of that of uniform play.",
    "steering": "PPO, with entropy_target: the factor by which the entropy's weight is raised.",
    "entropy_HEAD": "PPO: one head's entropy where it counts, if there are several.",
    "clipped_share": "PPO: the share of ratios beyond the clip.",
    "first_ratio_error": "PPO: how far a ratio is from 1 before a batch's first step. Near 0.",
    "search_loss": "AlphaZero: the cross-entropy from the search's policy to the network's.",
    "td_loss": "QMIX: the loss.",
    "td_gradient": "QMIX: the norm of the agents' gradient, before clipping.",
    "mixer_gradient": "QMIX: the norm of the mixer's gradient, before clipping.",
    "epsilon": "QMIX: the probability of a random action.",
}


def about_learner(key: str) -> str:
    return LEARNER.get("entropy_HEAD" if key.startswith("entropy_") else key, "")
