"""Boards and images: their network, their storage and their mirror images."""

import gymnasium
import numpy as np
import pytest
import torch
from helpers import QUICK, make_trainer, payoff, train
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st
from toys import agent, toy

import sparring
from sparring.configuration.sources import open_setup
from sparring.games import Discrete, Field, Mirror, integer
from sparring.learners.mirrors import Reflection
from sparring.learners.packing import Packing
from sparring.nn.building import build_network, build_normaliser
from sparring.nn.modules import NetworkShape
from sparring.nn.policy_spec import Architecture
from sparring.spec.game import Grid
from sparring.store.objects import name_object

pytestmark = pytest.mark.usefixtures("one_process")


def conv(parts, owners, channels=(3, 5)):
    design = Architecture(body="conv", hidden=[8], channels=list(channels))
    network = build_network(NetworkShape(tuple(parts), 2, design), owners)
    torch.manual_seed(0)
    network.flat.normal_(0, 0.2)
    return network


@examples(max_examples=15)
@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 11), st.integers(1, 11)),
    last=st.booleans(),
    owners=st.sampled_from([[0], [0, 0], [0, 1]]),
)
def test_the_kernels_agree_with_pytorchs_convolutions(shape, last, owners):
    board = Field("board", int(np.prod(shape)), grid=Grid(*shape, channels_last=last))
    network = conv([Field("x"), board, Field("y", 2), board], owners)
    inputs = [torch.randn(len(owners), 3 + 2 * board.size, 45)]
    results = []
    for function in (network, network.plain):
        leaf = network.flat.detach().requires_grad_()
        outputs = function(inputs, leaf)
        results.append([outputs, *torch.autograd.grad(outputs.sin().sum(), leaf)])
    assert network.graph is not None
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


def test_a_board_is_normalised_by_channel():
    normaliser = build_normaliser(Architecture(body="conv", hidden=[8]), 1, [Field("b", (2, 1, 2))])
    normaliser.add_rows(np.float32([[[0, 2, 10, 10]], [[0, 2, 30, 30]]]), np.ones((2, 1), bool))
    assert normaliser.mean.ravel().tolist() == [1, 1, 20, 20]
    assert normaliser.scale.ravel().tolist() == pytest.approx([1, 1, 0.1, 0.1])


def spot(size, is_always_left=False, **more):
    """It must say in which half of the board a spot lies."""

    def reset(world):
        world.row, world.column = integer(world, size - 1), integer(world, size // 2 - 1)
        world.half = 0 if is_always_left else integer(world, 2)

    def observe(world, me, view):
        for i in range(4):
            column = world.column + i % 2
            view.board[0, world.row + i // 2, size - 1 - column if world.half else column] = 255

    def step(world):
        world.reward[0].points, world.finished = world.action[0].half == world.half, True

    solo = agent("solo", Discrete("half", 2), sees=[Field("board", (1, size, size), pixels=True)])
    world = dict.fromkeys(("row", "column", "half"), int)
    return toy(solo, reset=reset, observe=observe, step=step, world=world, **more)


@pytest.mark.parametrize("size", [6, 36])
@pytest.mark.parametrize("learner", ["ppo", "qmix", "maddpg"])
def test_every_learner_reads_a_board_and_an_image(learner, size):
    paced = {"warmup_steps": 64, "update_every": 32, "learning_rate": 5e-3}
    own = {"ppo": {}, "qmix": paced | {"memory": "none"}, "maddpg": paced | {"logit_penalty": 0.03}}
    own = own[learner] | {"batch_size": 64}
    trainer = make_trainer(spot(size), learner, worlds=32, network="conv", channels=[4, 4], **own)
    assert payoff(train(trainer, 2560), games=100) >= 0.9
    assert (trainer.obstacle is None) == (size == 6)
    if size == 36 and learner != "ppo":
        assert trainer.learners[0].ring.width < 36 * 36 * 0.6


def test_a_mirror_teaches_what_was_never_played():
    mirrors = [Mirror({"board": 2}, {"half": (1, 0)})]
    payoffs = []
    for is_used in (True, False):
        game = spot(6, is_always_left=True, mirrors=mirrors)
        trainer = train(
            make_trainer(game, "ppo", network="conv", batch_size=128, mirrors=is_used), 6400
        )
        trainer.game = spot(6)
        payoffs.append(payoff(trainer))
    assert payoffs[0] > 0.9 and payoffs[1] < 0.7


def test_a_reflection_moves_fields_masks_and_choices_alike():
    heads = Discrete("column", 3), Discrete("then", 2, mask_follows_first=True)
    solo = agent("solo", *heads, sees=[Field("x"), Field("row", 3)])
    mirror = Mirror({"row": 0}, {"column": (2, 1, 0)}, ["x"])
    reflection = Reflection(toy(solo, step=lambda world: None).spec, mirror)
    assert reflection.views(np.float32([[7, 1, 2, 3]]), [solo.observation]).tolist() == [
        [-7, 3, 2, 1]
    ]
    assert reflection.actions(np.float32([[0, 1]])).tolist() == [[2, 1]]
    assert reflection.masks(np.arange(9)).tolist() == [2, 1, 0, 7, 8, 5, 6, 3, 4]
    with pytest.raises(sparring.UserError, match="each choice of column once"):
        toy(solo, step=lambda world: None, mirrors=[Mirror({}, {"column": (0, 0, 1)})])


def test_pixels_are_packed_as_bytes_without_loss():
    packing = Packing([Field("x"), Field("screen", (1, 33, 33), pixels=True), Field("y")], 1091)
    rows = np.random.default_rng(0).integers(256, size=(5, 2, 1091)).astype(np.float32)
    rows[..., [0, -1]] = 0.25, -1e9
    assert packing.pack(rows).shape == (5, 2, 2 + 273)
    assert np.array_equal(packing.unpack_rows(packing.pack(rows)), rows)
    with pytest.raises(sparring.UserError, match="whole numbers from 0 to 255"):
        packing.pack(rows + 0.5)


def screen(shape, dtype=np.uint8):
    class Screen(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 255, shape, dtype)
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, seed=None, options=None):
            return np.indices(shape)[0].astype(dtype), {}

        def step(self, action):
            return self.reset()[0], float(action), True, False, {}

    return Screen


GIVEN = {"game.assume": {"sides": {"team": ["agent"]}, "zero_sum": False}}


@pytest.mark.parametrize(
    ("shape", "dtype", "grid", "network"),
    [
        ((6, 7, 2), np.uint8, Grid(2, 6, 7, True), "mlp"),
        ((4, 40, 40), np.uint8, Grid(4, 40, 40), "conv"),
        ((11, 11, 20), np.uint8, Grid(20, 11, 11, True), "conv"),
        ((3, 3, 2), np.uint8, Grid(2, 3, 3, True), "mlp"),
        ((5, 5), np.float32, None, "mlp"),
    ],
)
def test_an_outside_box_gets_convolutions_where_they_suit(shape, dtype, grid, network):
    setup = open_setup(name_object(screen(shape, dtype)), GIVEN)
    assert setup.game.spec.agents[0].observation[0].grid == grid
    assert setup.config.learner.network == network


def test_a_large_image_is_averaged_down_in_training_and_in_a_loaded_player(tmp_path):
    make, settings = screen((151, 120, 3)), {**QUICK, **GIVEN, "judge.games": 8, "run.worlds": 2}
    batch = open_setup(name_object(make), GIVEN).game.batch(np.arange(1))
    assert np.array_equal(
        batch.observations.reshape(75, 60, 3)[:, 0, 0], np.rint(np.arange(75) * 2 + 0.5)
    )
    run = sparring.train(make, out=tmp_path, steps=2, settings=settings, quiet=True)
    assert sparring.load(run).probabilities({"agent": make().reset()[0]})[
        "agent"
    ].sum() == pytest.approx(1)


def test_an_environment_that_draws_only_for_rendering_is_made_for_it():
    class Lazy(screen((40, 40))):
        metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

        def __init__(self, render_mode=None):
            self.render_mode = render_mode

        def step(self, action):
            return self.reset()[0] + bool(self.render_mode), 0.0, False, False, {}

    assert open_setup(name_object(Lazy), GIVEN).game.options["render_mode"] == "rgb_array"
