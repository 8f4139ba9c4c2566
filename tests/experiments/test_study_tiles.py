"""Studies and plots of agents that have no table."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import Script
from matplotlib import pyplot

import sarsa_gym as sg


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_a_sweep_of_tiles_is_scored_and_kept(tmp_path):
    features = [sg.Tiles(tilings=2, size=999), {"tilings": 4, "resolution": [3] * 4, "size": 999}]

    def study(**how):
        agents = {"a": {"features": features}}
        return sg.study("CartPole-v1", agents, runs=1, steps=300, workers=1, **how)

    scored = study(evaluate=1, checkpoints=3, output=tmp_path)
    assert list(scored) == [
        "a features=Tiles(tilings=2,size=999)",
        "a features=(tilings=4,resolution=[3,3,3,3],size=999)",
    ]
    assert len(list(tmp_path.rglob("*.npz"))) == 2
    np.testing.assert_equal(*([o.curve.mean for o in r.values()] for r in (scored, study())))
    assert len(sg.plots.sweep(scored, show="greedy").get_xticklabels()) == 2


def test_a_surface_over_floats_beside_a_discrete_part():
    space = spaces.Dict(a=spaces.Discrete(3), b=spaces.Box(-0.5, 0.5, (2,)))
    tiles = sg.Tiles(tilings=1, resolution=2, size=999)
    agent = sg.QLearning(Script([], observations=space), alpha=1, features=tiles)
    seen = {"a": 2, "b": np.array([0.25, -0.25], np.float32)}
    agent.update(seen, 0, 7, seen, True)
    image = sg.plots.surface(agent, (1, 2), at={0: 2}).images[0].get_array()
    assert image[[[0], [-1]], [0, -1]].tolist() == [[0, 7], [0, 0]]
    assert not sg.plots.surface(agent, (1, 2)).images[0].get_array().any()


def test_each_kind_of_agent_is_told_its_plot():
    tiled, grid = sg.Sarsa(gym.make("MountainCar-v0")), gym.make("SarsaGrid-v0")
    for plot in sg.plots.grid, sg.plots.graph, sg.plots.animate:
        with pytest.raises(ValueError, match=r"use plots\.values"):
            plot(tiled)
    for plot in sg.plots.grid, sg.plots.graph, sg.plots.animate, sg.plots.values:
        with pytest.raises(ValueError, match=r"observation space is Discrete\(16\), but the agent"):
            plot(tiled, grid)
    with pytest.raises(ValueError, match="learn first"):
        sg.plots.values(tiled)


def test_a_surface_spans_the_space_and_not_only_the_first_observations():
    agent = sg.Sarsa(gym.make("MountainCar-v0"), seed=0, features=sg.Tiles(tilings=2, size=999))
    agent.learn(steps=1000)
    assert agent.ranges[1][0] < 0
    assert sg.plots.surface(agent).get_xlim() == pytest.approx((-1.2, 0.6))


def test_tiles_over_a_grids_states(tmp_path):
    agent = sg.Sarsa(gym.make("SarsaGrid-v0"), initial_q=2, features=sg.Tiles(tilings=2, size=999))
    assert sg.plots.grid(agent).images[0].get_array().max() == 2
    agent.save(tmp_path / "tiles.npz")
    for plot in sg.plots.grid, sg.plots.values:
        cells = plot(sg.load(tmp_path / "tiles.npz"), agent.env).images[0].get_array()
        assert (cells.shape, cells.min()) == ((4, 4), 2)
