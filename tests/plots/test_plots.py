import io
import itertools
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from helpers import CLIFF, ROOT, Script, assert_same_run, model
from matplotlib import pyplot
from matplotlib.patches import FancyArrowPatch
from matplotlib.quiver import Quiver
from PIL import Image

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


def words(ax):
    return [text.get_text() for text in ax.texts]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def arrows_of(ax):
    (arrows,) = (child for child in ax.collections if isinstance(child, Quiver))
    return np.sign([arrows.U, arrows.V]).T.tolist()


def history(*returns):
    return sg.History(np.array(returns, float), np.arange(len(returns)) + 5, np.zeros(len(returns)))


LAKE = gym.make("FrozenLake-v1", desc=["SFG", "FHH"], is_slippery=False)
LAKE_Q = np.array([[0, 0, 0.9, -np.inf], [0, 0, 1, 0], [0] * 4, [0, 0, 0, 0.81], [0] * 4, [0] * 4])


@pytest.mark.parametrize(
    ("mine", "has_values"),
    [
        (LAKE_Q, True),
        (LAKE_Q.reshape(2, 3, 4).tolist(), True),
        (LAKE_Q.__getitem__, True),
        ([2, 2, 0, 3, 0, 0], False),
        (np.array([[2, 2, 0], [3, 0, 0]]), False),
        (lambda state: 3 if state == 3 else 2, False),
        ({0: 2, 1: 2, 3: 3}, False),
    ],
)
def test_a_students_own_policy(mine, has_values):
    ax = sg.plots.grid(mine, LAKE)
    assert arrows_of(ax) == [[1, 0], [1, 0], [0, -1]]
    assert ax.lines[0].get_xydata().tolist() == [[0, 0], [1, 0], [2, 0]]
    assert [word for word in words(ax) if "." in word] == ["0.90", "1.00", "0.81"] * has_values


def test_two_paths_on_the_cliff():
    env = gym.make(CLIFF)

    def along(row):
        return lambda state: 2 if state % 12 == 11 else 0 if state // 12 > row else 1

    ax = sg.plots.paths({"safe": along(0), "edge": along(2), "stuck": lambda state: 0}, env)
    assert legend(ax) == ["safe (17 steps)", "edge (13 steps)", "stuck (loops)"]


def test_a_slippery_lake_has_no_path():
    lake = model("FrozenLake-v1")
    assert not sg.plots.grid(sg.solve(lake, gamma=0.9), lake).lines
    with pytest.raises(ValueError, match="are random"):
        sg.plots.paths({"a": np.zeros(16, int)}, lake)


def test_the_wind_shows():
    (top,) = sg.plots.grid(np.zeros(70, int), gym.make("SarsaWindy-v0")).child_axes
    shown = {tick.get_position()[0]: tick.get_text() for tick in top.get_xticklabels()}
    assert shown == {3: "↑1", 4: "↑1", 5: "↑1", 6: "↑2", 7: "↑2", 8: "↑1"}


def test_parallel_edges_are_apart():
    mdp = sg.TabularMDP.from_env(sg.load_env(ROOT / "envs/commute.csv"))
    ax = sg.plots.graph(sg.solve(mdp, gamma=1), mdp)
    arcs = [p.get_path().vertices[1] for p in ax.patches if isinstance(p, FancyArrowPatch)]
    assert len(arcs) == 8
    assert min(np.hypot(*(a - b)) for a, b in itertools.combinations(arcs, 2)) > 0.1
    assert {"bus\n-25.00", "train (90%)\n-16.11"} <= set(words(ax))


def test_several_histories_a_subset_and_smoothing():
    runs = {"a": history(1, 2, 6, 10), "b": history(0), "c": [3, 3, 6]}
    ax = sg.plots.learning_curves(runs, labels=["c", "a"], smooth=2)
    assert legend(ax) == ["c", "a"]
    assert ax.lines[1].get_xydata().tolist() == [[1.5, 1.5], [2.5, 4], [3.5, 8]]
    ax = sg.plots.learning_curves([runs["a"], runs["b"]], show="lengths")
    assert (legend(ax), ax.get_ylabel()) == (["run 1", "run 2"], "Steps per episode")
    assert ax.lines[0].get_ydata().tolist() == [5, 6, 7, 8]


@pytest.mark.parametrize("last", [8, -13, 0.0])
def test_no_part_of_a_curve_is_cropped(last):
    ax = sg.plots.learning_curves(history(*np.linspace(-700, last, 10), *[last] * 190))
    low, high = ax.get_ylim()
    assert low < -700 < last < high
    assert ax.get_yscale() == ("symlog" if last else "linear")


def test_a_study_names_what_it_shows():
    agents = {"a": {"alpha": [0.1, 0.5]}}
    result = sg.study("SarsaQueue-v0", agents, runs=2, steps=50, exact=True, checkpoints=2)
    assert sg.plots.learning_curves(result).get_ylabel().startswith("Reward per step")
    ax = sg.plots.sweep(result, show="exact")
    assert ax.get_ylabel().startswith("Exact greedy reward per step")
    assert list(ax.lines[0].get_ydata()) == [o.exact_returns.mean() for o in result.values()]


@pytest.mark.parametrize("wrong", [None, "text", 3, {}, [], [None], {"a": "b"}, LAKE, print])
def test_a_wrong_argument_gets_a_plain_error(wrong):
    plots, result = sg.plots, sg.study("SarsaChain-v0", {"a": {"alpha": [1]}}, runs=1, episodes=1)
    calls = [(plots.learning_curves, wrong), (plots.sweep, wrong), (plots.surface, wrong)]
    for plot in plots.grid, plots.graph, plots.paths, plots.animate:
        calls += [(plot, wrong, LAKE), (plot, wrong), (plot, LAKE, wrong)]
    if wrong is not None:
        calls += [(plots.learning_curves, result, wrong), (plots.sweep, result, wrong)]
        calls += [(plots.grid, LAKE_Q, LAKE, wrong)]
    for plot, *arguments in calls:
        with pytest.raises((TypeError, ValueError)):
            plot(*arguments)


@pytest.mark.parametrize(
    ("env", "budget"), [("SarsaChain-v0", {"episodes": 5}), ("SarsaGrid-v0", {"steps": 99})]
)
def test_an_animation_changes_no_learning(env, budget, tmp_path):
    filmed, alone = (sg.Sarsa(gym.make(env), seed=0) for _ in range(2))
    film = sg.plots.animate(filmed, frames=2, path=tmp_path / "a.gif", **budget)
    alone.learn(**budget)
    assert_same_run(filmed, alone)
    assert film.captions[::2] == (
        "Step 0, episode 0",
        f"Step {alone.steps}, episode {alone.episodes}",
    )
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 3
    assert film._repr_html_().startswith('<img src="data:image/gif;base64,R0lGOD')


def test_an_animation_checks_its_file_before_learning(tmp_path):
    agent = sg.Sarsa(LAKE)
    with pytest.raises(ValueError, match="GIF"):
        sg.plots.animate(agent, episodes=5, path=tmp_path / "a.mp4")
    assert agent.steps == 0


@pytest.mark.parametrize(("at", "third"), [(None, 5), ({1: 2}, 2)])
def test_a_surface_holds_the_other_dimensions(at, third):
    def values(point):
        return [point[1] + point[2], point[1]]

    ax = sg.plots.surface(values, (0, 2), at=at, low=[0, 0, -1], high=[1, 10, 2])
    assert legend(ax) == ["action 0", "action 1"]
    assert ax.lines[0].get_ydata().min() > 0 > ax.lines[1].get_ydata().max()
    assert ax.images[0].get_array()[[0, -1], 0].tolist() == pytest.approx([third, third + 2], 0.01)


def test_the_logarithmic_axis_can_be_chosen():
    for log, returns in (True, [9, 8]), (False, [900, 8, 8]):
        ax = sg.plots.learning_curves(returns, log=log)
        assert (ax.get_yscale() == "symlog") == ("logarithmic" in ax.get_ylabel()) == log


def test_state_values_are_never_read_as_actions():
    mdp = sg.map_env("S..G", step_reward=0, goal_reward=1).unwrapped.mdp
    v = sg.solve(mdp, gamma=1).v
    for doubtful in v, dict(enumerate(v)), v.__getitem__:
        with pytest.raises(ValueError, match="could be state values or actions"):
            sg.plots.grid(doubtful, mdp)
    ax = sg.plots.grid(v, mdp, kind="values")
    assert words(ax).count("1.00") == 3
    assert not any(isinstance(child, Quiver) for child in ax.collections)
    assert arrows_of(sg.plots.grid(v, mdp, kind="actions")) == [[-1, 0]] * 3


def test_figure_4_1_with_its_tied_arrows():
    mdp = gym.make("SarsaGrid-v0", terminal_reward=-1).unwrapped.mdp
    random = sg.policy_value(mdp, np.full((16, 4), 0.25), gamma=1)
    shades = sg.plots.grid(random.v, mdp).images[0].get_array()
    assert shades[1].tolist() == pytest.approx([-14, -18, -20, -20])
    arrows = arrows_of(sg.plots.grid(random, mdp))
    assert len(arrows) == 14 + 6
    assert arrows[:4] == [[-1, 0], [-1, 0], [-1, 0], [0, 1]]


def test_sweeps_are_filmed():
    mdp = sg.map_env("S....G").unwrapped.mdp
    film = sg.plots.animate(sg.value_iteration(mdp, gamma=1), mdp, frames=2, label="Sweep")
    assert film.captions == ("Sweep 1 of 6", "Sweep 6 of 6")
    # The first sweep has found no way, so only the last picture has the path's colour.
    assert [has_colour(film, frame, (0xD5, 0x5E, 0)) for frame in (0, 1)] == [False, True]


def has_colour(film, frame, colour):
    with Image.open(io.BytesIO(film.gif)) as gif:
        gif.seek(frame)
        return bool((abs(np.asarray(gif.convert("RGB"), int) - colour).max(axis=2) < 12).any())


def test_a_marker_keeps_its_meaning_through_a_film():
    env = gym.make("Blackjack-v1")
    film = sg.plots.animate([np.zeros(704, int), np.ones(704, int)], env)
    pictures = []
    with Image.open(io.BytesIO(film.gif)) as gif:
        for frame in 0, 1:
            gif.seek(frame)
            pictures.append(np.asarray(gif.convert("RGB"), int)[60:300])
    # Orange is for sticking and blue for hitting, also where a picture has only one of them.
    assert [np.sign((p[..., 0] - p[..., 2]).sum()) for p in pictures] == [1, -1]


def test_markers_point_the_way():
    taxi = gym.make("Taxi-v4")
    ax = sg.plots.values(sg.solve(model("Taxi-v4"), gamma=0.9), taxi)
    names = [words.get_text() for words in ax.get_legend().get_texts()]
    markers = dict(zip(names, (line.get_marker() for line in ax.get_lines()), strict=True))
    assert [markers[way] for way in ("north", "south", "west", "east")] == [*"^v<>"]


def test_features_of_ones_own_are_drawn_over_the_spaces_bounds():
    agent = sg.Sarsa(gym.make("MountainCar-v0"), features=lambda seen: seen)
    assert sg.plots.values(agent).get_xlim() == pytest.approx((-1.2, 0.6))


def test_no_label_of_river_swim_covers_another():
    def swim(state, action):
        moves = [(1, -1)] if action == "left" else [(0.05, -1), (0.6, 0), (0.35, 1)]
        return [(p, min(max(state + move, 0), 5), state == 5, False) for p, move in moves]

    mdp = sg.model_env(swim, start=0, actions=["left", "right"]).unwrapped.mdp
    for given in None, pyplot.subplots()[1]:
        (ax := sg.plots.graph(sg.solve(mdp, gamma=0.95), mdp, given)).figure.canvas.draw()
        boxes = [text.get_window_extent() for text in ax.texts]
        assert len(boxes) == 6 + 22
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
        assert given or min(text.get_fontsize() for text in ax.texts) >= 7


def shades(ax):
    return ax.collections[0].get_array().filled(0).tolist()


def test_any_two_numbers_have_a_heat_map():
    pairs = list(itertools.product(range(3), range(2)))
    lots = sg.model_env(lambda s, a: [(1, s, s[0] + 10 * s[1], True)], start=pairs, actions=[0])
    best = sg.solve(lots.unwrapped.mdp, gamma=1)
    unknown = Script([], observations=gym.spaces.MultiDiscrete([3, 2]))
    agent = sg.QLearning(unknown, alpha=1, epsilon=0)
    for pair in pairs:
        agent.update(np.array(pair), 0, pair[0] + 10 * pair[1], np.array(pair), True)
    own = np.array([[0, 10], [1, 11], [2, 12.0]])
    axes = [sg.plots.grid(best, lots), sg.plots.values(best, lots), sg.plots.grid(own, unknown)]
    for ax in *axes, sg.plots.grid(agent), sg.plots.surface(agent):
        assert shades(ax) == [[0, 1, 2], [10, 11, 12]]


def test_a_few_states_that_are_tuples_of_words_make_a_graph():
    def outcomes(state, action):
        return [(1, ("dry", action), 1, action == "out")]

    env = sg.model_env(outcomes, start=("wet", "in"), actions=["in", "out"])
    best = sg.solve(sg.TabularMDP.from_env(env), gamma=0.5)
    labels = {text.get_text() for text in sg.plots.values(best, env).texts}
    assert {"in\n2.00", "out\n1.00"} <= labels  # 1 / (1 - gamma), and one reward.


def test_the_longest_axis_label_fits_its_figure():
    result = sg.study("SarsaChain-v0", {"a": {"alpha": [0.5, 1]}}, runs=2, episodes=1, exact=True)
    (ax := sg.plots.sweep(result, show="exact")).figure.draw_without_rendering()
    box = ax.yaxis.label.get_window_extent()
    assert 0 <= box.y0 < box.y1 <= ax.figure.bbox.height


def test_blackjack_is_drawn_by_sum_and_card():
    table = {(total, card, 1): total + card / 100 for total in (12, 21) for card in (1, 10)}
    ax = sg.plots.values(table, gym.make("Blackjack-v1"), at={2: True})
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("The dealer's card", "Your sum")
    assert [shades(ax)[row][column] for row, column in ((0, 0), (9, 9))] == [12.01, 21.1]


def test_many_numbered_states_make_a_line():
    mdp = gym.make("SarsaRandomWalk-v0", states=99).unwrapped.mdp
    walk = sg.policy_value(mdp, np.full((101, 2), 0.5), gamma=1)
    x, y = sg.plots.values(walk, mdp).lines[0].get_data()
    assert y == pytest.approx(x / 100)


def test_runs_that_loop_are_counted_beside_the_line():
    agents = {"sarsa": {"alpha": [0.5, 0.9], "epsilon": 0.1, "gamma": 1}}
    result = sg.study(CLIFF, agents, runs=8, episodes=60, exact=True, workers=1)
    scores = np.array([outcome.exact_returns for outcome in result.values()])
    ax, lost = sg.plots.sweep(result, show="exact"), np.isinf(scores)
    assert 0 < lost.mean() < 1
    assert ax.lines[0].get_ydata().tolist() == np.ma.array(scores, mask=lost).mean(axis=1).tolist()
    assert words(ax) == [f"{share:.0%} loop" for share in lost.mean(axis=1) if share]
    assert np.isfinite(sg.plots.learning_curves(result, show="exact").lines[0].get_ydata()).all()


def test_a_task_with_no_end_shows_its_reward_per_step():
    env = sg.graph_env([*((n, n + 1, 0) for n in range(75)), (75, 75, 2)])
    ax = sg.plots.learning_curves(sg.Sarsa(env).learn(steps=200))
    assert ax.lines[0].get_xydata().tolist() == [[50, 0], [100, 1], [150, 2]]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Step", "Reward per step")


def test_predicted_values_are_drawn():
    td = sg.TD(sg.map_env("S.G"), [3] * 3, gamma=1, alpha=1)
    td.learn(episodes=2)
    assert sg.plots.values(td).images[0].get_array().tolist() == [[-2, -1, None]]


def test_an_episode_that_the_budget_cut_short_is_not_drawn():
    env = sg.graph_env([("a", "b", -1), ("b", "c", -1)])
    ax = sg.plots.learning_curves(sg.Sarsa(env).learn(steps=5))
    assert ax.lines[0].get_ydata().tolist() == [-2, -2]
