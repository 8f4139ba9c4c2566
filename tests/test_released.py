"""What a release saved opens whole, and its seeded runs still give the same bits."""

import gymnasium as gym
import numpy as np
import pytest
import released
from helpers import ROOT

import sarsa_gym as sg

FOLDERS = sorted((ROOT / "tests/data").glob("format-*"))


def assert_as_released(agent, folder, name):
    with np.load(folder / "later.npz") as later:
        for key, value in released.carry_on(agent).items():
            shown = np.isfinite(value)  # Format 1 had no -inf.
            np.testing.assert_array_equal(np.asarray(value)[shown], later[f"{name} {key}"][shown])


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
@pytest.mark.parametrize("name", released.RUNS)
def test_a_saved_agent_carries_on_as_it_would_have(folder, name, tmp_path):
    env = released.RUNS[name][1]
    sg.load(folder / f"{name}.npz").save(tmp_path / "again.npz")
    for path in folder / f"{name}.npz", tmp_path / "again.npz":
        assert_as_released(sg.load(path, env()), folder, name)


@pytest.mark.parametrize("name", released.RUNS)
def test_seeded_runs_have_not_changed(name):
    assert_as_released(released.begin(name), FOLDERS[0], name)


def test_masked_actions_of_format_1_read_minus_infinity():
    q = sg.load(FOLDERS[0] / "chain.npz").q
    assert np.isfinite(q).sum(axis=1).tolist() == [2, 3, 2, 1, 3]


def test_format_1_is_refused_where_an_edge_list_has_been_renumbered(tmp_path):
    env = gym.make("SarsaChain-v0")
    env.unwrapped.metadata = {**env.metadata, "renumbered": True}
    sg.load(FOLDERS[0] / "chain.npz").save(tmp_path / "old.npz")
    with pytest.raises(ValueError, match="numbered.*as they first appear"):
        sg.load(tmp_path / "old.npz", env)
    sg.Sarsa(env).save(tmp_path / "new.npz")
    assert sg.load(tmp_path / "new.npz", env).env is env
