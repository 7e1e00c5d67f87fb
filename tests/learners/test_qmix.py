from itertools import product

import numpy as np
import pytest
import torch
import toys
from helpers import episodes, make_trainer, payoff, train
from hypothesis import given, settings
from hypothesis import strategies as st

import sparring
from sparring.engine.checker import uneven_terms
from sparring.games import Discrete, finish
from sparring.games.registry import load_game
from sparring.learners.qmix.episodes import EpisodeReplay
from sparring.learners.qmix.losses import lambda_returns, possible, with_stand_ins
from sparring.learners.qmix.mixers import Mixer
from sparring.learners.qmix.settings import QmixSettings
from sparring.spec.errors import UserError
from sparring.spec.schedule import Progress

FAST = {"update_every": 64, "warmup_steps": 256, "tau": 0.1, "learning_rate": 5e-3}
SEEDS = st.integers(0, 2**31)


def rooms(run):
    """The joint values of A and B at the first step, and of the four joint actions in B."""
    q, env = sparring.q_function(f"{run.path}@last"), sparring.pettingzoo_env("two_step")

    def value(*moves):
        seen, _ = env.reset()
        q.reset()
        for move in moves:
            actions = dict(zip(env.agents, move, strict=True))
            joint = q(seen, env.state(), actions).joint
            seen, *_ = env.step(actions)
        return joint

    first = [value((room, 0)) for room in (0, 1)]
    return first, [value((1, 0), move) for move in product((0, 1), repeat=2)]


@pytest.mark.parametrize(
    ("learner", "first", "in_b", "greedy"),
    [("vdn", [6.93, 6.435], [-1.5, 2.5, 2.5, 6.5], 7), ("qmix", [6.93, 7.92], [0, 1, 1, 8], 8)],
)
def test_the_two_step_game_gives_the_papers_table(tmp_path, learner, first, in_b, greedy):
    run = sparring.train("two_step", learner=learner, out=tmp_path / "run", quiet=True)
    assert rooms(run) == (pytest.approx(first, abs=0.15), pytest.approx(in_b, abs=0.15))
    assert sparring.match("two_step", f"{run.path}@last", games=8)["payoffs"] == {"team": greedy}


def test_iql_values_an_action_against_the_others_exploration(tmp_path):
    run = sparring.train("two_step", learner="iql", out=tmp_path / "run", quiet=True)
    q, env = sparring.q_function(f"{run.path}@last"), sparring.pettingzoo_env("two_step")
    into_b = {"agent_0": 1, "agent_1": 0}
    assert q(env.reset()[0], actions=into_b).agents["agent_0"] == pytest.approx(
        [6.93, 0.99 * 4.5], abs=0.2
    )
    values = q(env.step(into_b)[0])
    assert values.agents["agent_1"] == pytest.approx([0.5, 4.5], abs=0.2)
    assert (values.actions, values.joint) == ({"agent_0": 1, "agent_1": 1}, None)
    with pytest.raises(UserError, match="agent0 is not an agent"):
        q(env.reset()[0], actions={"agent0": 1})


def random_mixer(seed, agents, name="qmix", hypernetwork=16):
    mixer = Mixer(QmixSettings(name=name, hypernetwork_width=hypernetwork), agents, 5, seed)
    generator = torch.Generator().manual_seed(seed)
    mixer.flat.normal_(0, 0.5, generator=generator)
    return mixer, lambda *shape: 3 * torch.randn(*shape, generator=generator)


@given(SEEDS, st.integers(1, 6), st.sampled_from([0, 16]))
def test_the_mixer_is_monotonic(seed, agents, hypernetwork):
    mixer, draw = random_mixer(seed, agents, hypernetwork=hypernetwork)
    values = draw(agents, 64).requires_grad_()
    (slopes,) = torch.autograd.grad(mixer(values, draw(5, 64)).sum(), values)
    assert slopes.min() >= 0
    assert slopes.max() > 0


@given(SEEDS, st.integers(1, 4), st.sampled_from(["qmix", "vdn"]))
def test_the_agents_own_best_actions_maximise_the_joint_value(seed, agents, name):
    mixer, draw = random_mixer(seed, agents, name)
    values, state = draw(agents, 3), draw(5, 1)
    every = torch.tensor([*product(range(3), repeat=agents)]).T
    joint = mixer(values.gather(1, every), state.expand(-1, every.shape[1]))
    own = mixer(values.amax(1, keepdim=True), state)
    assert own.item() == pytest.approx(joint.max().item(), rel=1e-4, abs=1e-4)


@pytest.fixture(scope="module", params=["qmix-gru", "qmix-lstm", "iql-gru", "vdn-none"])
def learner(request):
    name, memory = request.param.split("-")
    return train(make_trainer(toys.ragged(), name, memory=memory, **FAST), 2000).learners[0]


def summed_gradient(learner, sample, lengths):
    loss = learner.loss(sample, lengths, Progress())
    acts = sample["acts"] if learner.settings.name == "iql" else sample["acts"].amax(0, True)
    decisions = acts.sum() - acts[:, lengths.cumsum() - 1].sum()
    parts = torch.autograd.grad(loss * decisions, [learner.agents.leaf, *learner.mixer.parameters])
    return torch.cat([part.ravel() for part in parts]).numpy()


@settings(max_examples=10)
@given(SEEDS)
def test_padding_changes_no_gradient(learner, seed):
    """A batch has the gradient of its episodes taken alone, whatever stands in unused places."""
    sample, lengths = episodes(learner.replay, 4, seed)
    alone = sum(
        summed_gradient(learner, {k: v[..., end - n : end] for k, v in sample.items()}, n[None])
        for n, end in zip(lengths, lengths.cumsum(), strict=True)
    )
    if learner.settings.name == "iql":  # The values of its dead depend on the whole batch.
        alone = summed_gradient(learner, sample, lengths)
    absent = ~sample["acts"].bool()[:, None]
    sample["observations"] = sample["observations"].masked_fill(absent, 77.0)
    sample["terms"][:, lengths.cumsum() - 1] = 77.0
    together = summed_gradient(learner, sample, lengths)
    assert abs(together - alone).max() < 1e-4 * abs(alone).max()


def test_exploration_takes_only_legal_actions(learner):
    sample, lengths = episodes(learner.replay, 200)
    decided = sample["acts"].bool()
    decided[:, lengths.cumsum() - 1] = False
    assert sample["masks"].gather(1, sample["actions"].long())[:, 0][decided].all()


def test_lambda_returns():
    # Two episodes: one ends, and one is cut short where the value is 8.
    reward, value = np.array([1.0, 2, 0, 3, 0]), np.array([[9.0, 4, 9, 9, 8]])
    known, last = np.array([[1, 1, 0, 1, 1]], bool), np.array([0, 0, 1, 0, 1], bool)
    returns = lambda_returns(reward, value, known, last, np.full(5, 0.5), 0.25)[0]
    assert returns[[0, 1, 3]].tolist() == [1 + 0.5 * (0.75 * 4 + 0.25 * 2), 2, 3 + 0.5 * 8]


def test_the_dead_share_the_error_of_the_living():
    # Two episodes of two steps. In the second the agent is dead after its first.
    reward, value = np.array([1.0, 2, 0, 1, 3, 0]), np.array([[9, 0.5, 9, 9, 9, 9]])
    known, last = np.array([[1, 1, 0, 1, 0, 0]], bool), np.array([0, 0, 1] * 2, bool)
    value, known = with_stand_ins(reward, value, known, last, np.ones(6))
    assert value[known].tolist() == [9, 0.5, 9, 3 + (0.5 - 2)]


@given(st.lists(st.integers(1, 20), min_size=1, max_size=12))
def test_replay_gives_only_whole_episodes_and_keeps_the_newest(lengths):
    replay, world = EpisodeReplay(25, 1, {"step": (2,)}), np.array([0])
    for number, length in enumerate(lengths):
        for step in range(length):
            replay.append(np.array([[number, step]]), world)
        replay.close(world)
    assert len(replay) == (np.cumsum(lengths[::-1]) <= 25).sum()
    sample, drawn = episodes(replay, 8)
    for episode in sample["step"].split(drawn.tolist(), dim=1):
        number = int(episode[0, 0])
        assert episode.T.tolist() == [[number, step] for step in range(lengths[number])]


def paid_for_a_while(ends):
    def step(world):
        world.reward[0].points = 1.0
        world.finished = ends and world.steps == 1

    return toys.toy(toys.agent("solo", Discrete("move", 2)), step=step, max_steps=3)


@pytest.mark.parametrize(("ends", "value"), [(False, 1 / (1 - 0.8)), (True, 1)])
def test_a_time_limit_is_not_an_end(ends, value):
    own = {**FAST, "gamma": 0.8, "memory": "none", "normalise_observations": False}
    trainer = train(make_trainer(paid_for_a_while(ends), "vdn", **own), 15_000)
    trainer.report()
    assert train(trainer, 640).report()["team"]["learner"]["value"] == pytest.approx(
        value, rel=0.03
    )


def test_the_scale_of_values_comes_from_real_rewards_alone():
    own = {**FAST, "gamma": 0.5, "normalise_values": True}
    (learner,) = train(make_trainer(paid_for_a_while(False), "qmix", **own), 3000).learners
    left = np.array([1.75, 1.5, 1])  # The values are all 2, since a time limit is not an end.
    assert learner.value_scale.mean.item() == pytest.approx(left.mean())
    assert learner.value_scale.scale.item() == pytest.approx(1 / left.std())


@pytest.mark.parametrize(("runaway", "ahead"), [(1e6, 1 / (1 - 0.5)), (-1e6, 0), (1.5, 1.5)])
def test_a_target_holds_no_value_that_the_rewards_rule_out(runaway, ahead):
    own = {**FAST, "gamma": 0.5, "td_lambda": 0, "bound_values": True}
    (learner,) = train(make_trainer(paid_for_a_while(False), "qmix", **own), 1000).learners
    learner.mixer.flat.zero_()
    learner.target_mixer.flat.zero_()
    learner.target_mixer.module.last_bias[-1].bias.data.fill_(runaway)
    loss = learner.loss(*episodes(learner.replay, 4), Progress())
    assert loss.item() == pytest.approx((1 + 0.5 * ahead) ** 2)
    assert learner.state_dict()["arrays"]["rewards"]["extremes"].tolist() == [0, 1]


def test_without_a_discount_no_value_is_ruled_out():
    assert possible(np.array([-9.0, 9.0]), np.array([0.0, 1.0]), 1.0).tolist() == [-9, 9]


def test_memory_solves_what_an_mlp_cannot():
    def reached(memory):
        own = {**FAST, "memory": memory, "last_action": False}
        return payoff(train(make_trainer(toys.recall(), "iql", **own), 15_000))

    assert reached("gru") == 1
    assert reached("none") < 0.6


@pytest.mark.parametrize("name", ["iql", "vdn", "qmix"])
def test_an_agent_that_falls_is_credited_with_what_its_side_earns_later(name):
    assert payoff(train(make_trainer(toys.sacrifice(), name, **FAST), 15_000)) == 1


def test_a_game_that_does_not_suit_is_refused_with_the_reason(tmp_path):
    with pytest.raises(UserError, match=r"discrete actions.*Use ppo or maddpg"):
        make_trainer(load_game("simple_tag", continuous_actions=True), "qmix")
    with pytest.raises(UserError, match=r"side team.*its own collision.*learner.reward=mean"):
        sparring.train("simple_spread", learner="qmix", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
    with pytest.raises(UserError, match="stopped at step 0: it needs one reward"):
        train(make_trainer(own_rewards(), "vdn"), 64)


def test_a_term_of_the_other_side_does_not_count_against_hunters_who_share_theirs():
    game = load_game("simple_tag", num_good=2)
    assert "boundary" in uneven_terms(game, 1) - uneven_terms(game, 0)


@pytest.mark.parametrize(
    ("returns", "message"),
    [
        ("self.mix(values)", r"one value for each sample.*\(3, 1\)"),
        ("self.mix(values.detach())[:, 0]", "passes no gradient"),
        ("values.exp().add_(1).sum(1)", "inplace"),
    ],
)
def test_a_faulty_mixer_is_refused_before_training(tmp_path, returns, message):
    settings = {"learner.mixer": own_mixer(tmp_path, returns)}
    with pytest.raises(UserError, match=message):
        sparring.train("two_step", out=tmp_path / "run", settings=settings)
    assert not (tmp_path / "run").exists()


def own_mixer(folder, returns):
    (folder / "mixer.py").write_text(f"""import torch
class Own(torch.nn.Module):
    def __init__(self, agents, state_size):
        super().__init__()
        self.mix = torch.nn.Linear(agents, 1)
        self.register_buffer("gain", torch.rand(agents))
    def forward(self, values, states):
        return {returns}
""")
    return f"{folder / 'mixer.py'}:Own"


def test_the_stored_row_holds_a_mixers_buffers_too(tmp_path):
    own = QmixSettings(mixer=own_mixer(tmp_path, "self.mix(values * self.gain)[:, 0]"))
    one, other = (Mixer(own, 2, 3, seed) for seed in (1, 2))
    other.flat.copy_(one.flat)
    assert one(torch.ones(2, 1), torch.ones(3, 1)) == other(torch.ones(2, 1), torch.ones(3, 1))


def own_rewards():
    """Giving costs an agent 1, and pays the other 3."""

    def step(world):
        for me in range(2):
            world.reward[me].points = 3.0 * world.action[1 - me].give - world.action[me].give
        finish(world, 0)

    return toys.toy(*(toys.agent(name, Discrete("give", 2)) for name in "ab"), step=step)


def test_the_mean_reward_is_learned_on_request():
    assert payoff(train(make_trainer(own_rewards(), "vdn", reward="mean", **FAST), 8000)) == 2
