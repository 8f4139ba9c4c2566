"""From format 3, which version 0.3 saved, to today's."""

from sarsa_gym.agent.saving.header import Header
from sarsa_gym.kernels.registry import Arrays, StateRegistry

_RENAMED = {
    "explorer.hope": "explorer.v_max",
    "explorer.prize": "explorer.r_max",
    "explorer.familiarity": "explorer.revisit_rate",
    "explorer.dullness": "explorer.repeat_rate",
    "explorer.covered": "explorer.coverage.covered",
}


def upgrade(
    header: Header, old: Arrays, registry: StateRegistry, used: dict[str, int]
) -> tuple[Header, Arrays]:
    """`registry` is a new agent's, and supplies the mean rewards, which the file lacks."""
    fresh = registry.dump(**used)[1]
    arrays = {name: fresh[name] for name in fresh if name.startswith("explorer.paid.")} | old
    if "explorer.coverage.distances" in old:
        arrays["explorer.coverage.novelty"] = -old["explorer.coverage.distances"]
        arrays["explorer.coverage.tried"] = old["explorer.coverage.tries"] > 0
    numbers = {_RENAMED.get(name, name): value for name, value in header["numbers"].items()}
    return header | {"numbers": numbers}, arrays
