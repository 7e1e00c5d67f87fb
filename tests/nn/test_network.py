import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from sparring.engine.threads import limited_to
from sparring.nn.network import Network
from sparring.nn.normaliser import Normaliser
from sparring.nn.policy_spec import Architecture


def random_network(inputs, outputs, owners, **architecture):
    network = Network(Architecture(**architecture), inputs, outputs, owners, {"extra": 2})
    torch.manual_seed(0)
    network.flat.normal_(0, 0.3)
    return network


def outputs_and_gradients(function, network, inputs):
    leaf = network.flat.detach().requires_grad_()
    outputs = function(inputs, leaf)
    wanted = [leaf, *(x for x in inputs if x.requires_grad)]
    return [outputs, *torch.autograd.grad(outputs.sin().sum(), wanted)]


@given(
    hidden=st.lists(st.integers(1, 70), min_size=1, max_size=3),
    pieces=st.lists(st.tuples(st.integers(1, 40), st.booleans()), min_size=1, max_size=3),
    outputs=st.integers(1, 9),
    owners=st.sampled_from([[0], [0, 1, 2], [0, 0, 1]]),
    samples=st.sampled_from([1, 63, 64, 65, 200]),
)
def test_the_fused_kernels_agree_with_pytorch(hidden, pieces, outputs, owners, samples):
    network = random_network(sum(size for size, _ in pieces), outputs, owners, hidden=hidden)
    inputs = [
        torch.randn(len(owners) if i % 2 else 1, samples, size).mT.requires_grad_(wanted)
        for i, (size, wanted) in enumerate(pieces)
    ]
    fused, plain = (outputs_and_gradients(f, network, inputs) for f in (network, network.plain))
    assert "Differentiable" in fused[0].grad_fn.name()
    for ours, theirs in zip(fused, plain, strict=True):
        torch.testing.assert_close(
            ours, theirs, rtol=0, atol=1e-4 * (1 + theirs.abs().max().item())
        )


def test_the_fused_kernels_give_the_same_bits_on_any_number_of_threads():
    network, inputs = random_network(30, 4, [0, 0, 1], hidden=[64, 64]), [torch.randn(3, 30, 5000)]
    with limited_to(1):
        alone = outputs_and_gradients(network, network, inputs)
    assert all(map(torch.equal, alone, outputs_and_gradients(network, network, inputs)))
    plain = outputs_and_gradients(network.plain, network, inputs)
    torch.testing.assert_close(alone[1], plain[1], rtol=0, atol=1e-3 * plain[1].abs().max().item())


@pytest.mark.parametrize(("memory", "cell"), [("gru", torch.nn.GRU), ("lstm", torch.nn.LSTM)])
def test_recurrent_cells_agree_with_pytorchs(memory, cell):
    network, theirs = random_network(3, 2, [0], hidden=[5], memory=memory), cell(5, 5)
    w = {name: weight[0] for name, weight in network.weights().items()}
    for ours, suffix in (("cell_input", "ih_l0"), ("cell_memory", "hh_l0")):
        getattr(theirs, f"weight_{suffix}").data = w[f"{ours}.weight"]
        getattr(theirs, f"bias_{suffix}").data = w[f"{ours}.bias"][:, 0]
    x, acts = torch.randn(1, 3, 4 * 6), torch.ones(1, 24, dtype=torch.bool)
    outputs, _ = network.unroll([x], torch.zeros(1, network.memory_size, 6), acts)
    body = torch.relu(w["layer0.weight"] @ x[0] + w["layer0.bias"])
    hidden = theirs(body.T.reshape(4, 6, 5))[0].reshape(24, 5).T
    torch.testing.assert_close(outputs[0], w["output.weight"] @ hidden + w["output.bias"])


def test_memory_holds_while_waiting_and_clears_at_a_start():
    network, x = random_network(1, 1, [0], hidden=[4], memory="gru"), torch.ones(1, 1, 4)
    acts, starts = torch.tensor([[1, 0, 1, 1]]).bool(), torch.tensor([[0, 0, 0, 1]]).bool()
    first, waiting, second, again = network.unroll([x], torch.zeros(1, 4, 1), acts, starts)[
        0
    ].ravel()
    assert waiting == second != first == again


def test_a_feature_that_varies_in_its_last_bit_keeps_its_place_as_the_statistics_grow():
    normaliser, seen = Normaliser(1, 1, any_scale=True), []
    for ones in (3, 8, 2, 9):  # The mean passes a half each time.
        normaliser.update(1e7 + (torch.arange(10) < ones).float()[None, None], torch.ones(1, 10))
        seen.append(normaliser(torch.tensor([[[1e7, 1e7 + 1]]])).ravel().tolist())
    assert seen == [approx([0, 2], abs=0.4)] * 4


def test_the_normaliser_matches_numpy_and_skips_what_does_not_count():
    x = np.random.default_rng(0).normal(50, 3, (1, 2, 400)).astype(np.float32)
    counts, normaliser = np.arange(400) % 4 > 0, Normaliser(1, 2)
    x[:, :, ~counts] = 1e6
    for part in (slice(100), slice(100, None)):
        normaliser.update(torch.tensor(x[:, :, part]), torch.tensor(counts[None, part]))
    assert normaliser.mean.ravel().numpy() == approx(x[0][:, counts].mean(1), rel=1e-5)
    assert 1 / normaliser.scale.ravel().numpy() == approx(x[0][:, counts].std(1), rel=1e-4)


RECURRENT = {
    "hidden": st.sampled_from([[5], [32], [40, 40]]),
    "design": st.fixed_dictionaries(
        {
            "memory": st.sampled_from(["gru", "lstm", "none"]),
            "activation": st.sampled_from(["relu", "tanh", "gelu"]),
            "body": st.sampled_from(["mlp", "residual"]),
        }
    ),
    "outputs": st.sampled_from([1, 11, 40]),
    "owners": st.sampled_from([[0], [0, 1, 2], [0, 0, 1]]),
    "seed": st.integers(0, 100),
}


def plainly(network):
    def without_memory(inputs, memory, acts, starts, flat=None):
        return network.plain(inputs, flat), memory

    return network.plain_unroll if network.memory_size else without_memory


def assert_close(fused, plain):
    for ours, theirs in zip(fused, plain, strict=True):
        bound = 2e-4 * (1 + abs(theirs.detach().numpy()).max(initial=0).item())
        torch.testing.assert_close(ours, theirs, rtol=0, atol=bound)


@given(steps=st.sampled_from([1, 12]), worlds=st.sampled_from([1, 8, 41]), **RECURRENT)
def test_every_design_agrees_with_pytorch(steps, worlds, hidden, design, outputs, owners, seed):
    network = random_network(7, outputs, owners, hidden=hidden, **design)
    torch.manual_seed(seed)
    agents, samples = len(owners), steps * worlds
    inputs = [torch.randn(agents, 5, samples), torch.randn(agents, 2, 1)]
    acts, starts = torch.rand(agents, samples) < 0.8, torch.rand(agents, samples) < 0.2
    given = (torch.randn(agents, network.memory_size, worlds), acts, starts)
    fused, plain = (
        [
            *outputs_and_gradients(lambda x, flat, f=f: f(x, *given, flat)[0], network, inputs),
            f(inputs, *given)[1],
        ]
        for f in (network.unroll, plainly(network))
    )
    last = fused[0].grad_fn
    while last.name().startswith(("Permute", "View")):
        last = last.next_functions[0][0]
    assert "Differentiable" in last.name()
    assert_close(fused, plain)


@given(lengths=st.lists(st.integers(1, 15), min_size=1, max_size=20), **RECURRENT)
def test_episodes_end_to_end_give_what_each_gives_alone(
    lengths, hidden, design, outputs, owners, seed
):
    network = random_network(3, outputs, owners, hidden=hidden, **design)
    torch.manual_seed(seed)
    x, acts = torch.randn(len(owners), 3, sum(lengths)), torch.rand(len(owners), sum(lengths)) < 0.7
    blank = torch.zeros(len(owners), network.memory_size, 1)

    def together(inputs, flat):
        return network.episodes(inputs, np.array(lengths), acts, flat) * acts[:, None]

    def alone(inputs, flat):
        parts = zip(inputs[0].split(lengths, 2), acts.split(lengths, 1), strict=True)
        each = [plainly(network)([part], blank, flags, None, flat)[0] for part, flags in parts]
        return torch.cat(each, 2) * acts[:, None]

    assert_close(*(outputs_and_gradients(f, network, [x]) for f in (together, alone)))


def test_the_fused_gru_gives_the_same_bits_on_any_number_of_threads():
    network, inputs = (
        random_network(9, 4, [0, 0], hidden=[64], memory="gru"),
        [torch.randn(2, 9, 3000)],
    )

    def unrolled(x, flat):
        return network.episodes(x, np.full(100, 30), torch.ones(2, 3000, dtype=torch.bool), flat)

    with limited_to(1):
        alone = outputs_and_gradients(unrolled, network, inputs)
    assert all(map(torch.equal, alone, outputs_and_gradients(unrolled, network, inputs)))
