import io
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from helpers import model
from matplotlib import pyplot
from matplotlib.quiver import Quiver

import sarsa_gym as sg


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_curves_show_the_numbers_and_any_label():
    labels = ["_first", r"$\nosuch$"]
    result = sg.study(
        "SarsaGrid-v0", {label: {} for label in labels}, runs=3, episodes=20, exact=True
    )
    given = pyplot.subplots()[1]
    assert sg.plots.learning_curves(result, given) is given
    given.figure.canvas.draw()
    assert [text.get_text() for text in given.get_legend().get_texts()] == [*labels, "optimum, -1"]
    assert given.lines[0].get_ydata() == pytest.approx(result["_first"].curve.mean)
    assert (given.get_xlabel(), len(given.collections)) == ("Episode", 2)


def test_control_characters_leave_an_svg_valid():
    result = sg.study("SarsaChain-v0", {"a\0\x1b\uffff": {"alpha": [0.1, 1]}}, runs=2, episodes=2)
    env = sg.graph_env([("a\x1b\uffff", "b", 1)])
    best = sg.solve(sg.TabularMDP.from_env(env), gamma=1)
    for ax in sg.plots.learning_curves(result), sg.plots.sweep(result), sg.plots.graph(best, env):
        with pyplot.rc_context({"svg.fonttype": "none"}):
            ax.figure.savefig(file := io.BytesIO(), format="svg")
        assert r"\x1b\uffff" in "".join(ElementTree.fromstring(file.getvalue()).itertext())


def test_a_sweep():
    result = sg.study("SarsaGrid-v0", {"a": {"alpha": [0.9, 0.1]}}, runs=3, episodes=20)
    x, y = sg.plots.sweep(result).lines[0].get_data()
    assert list(x) == [0.1, 0.9]
    assert list(y) == [result[f"a alpha={alpha}"].run_means.mean() for alpha in x]


def test_arrows_point_the_way_in_each_envs_own_order():
    for env in (
        gym.make("FrozenLake-v1", desc=["SFG", "FHH"], is_slippery=False),
        sg.map_env(["S.G", ".HH"]),
    ):
        ax = sg.plots.grid(sg.solve(sg.TabularMDP.from_env(env), gamma=0.9), env)
        (arrows,) = (child for child in ax.collections if isinstance(child, Quiver))
        assert np.sign([arrows.U, arrows.V]).T.tolist() == [[1, 0], [1, 0], [0, -1]]


def test_a_graph_has_q_on_its_edges():
    mdp = model("SarsaChain-v0")
    texts = [text.get_text() for text in sg.plots.graph(sg.solve(mdp, gamma=0.9), mdp).texts]
    assert sorted(texts) == [*["0.90"] * 5, *["1.00"] * 3, "F", "R1", "R2", "R3", "S"]
