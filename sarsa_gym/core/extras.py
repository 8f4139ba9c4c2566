"""Optional dependencies."""

import importlib.util

_EXTRA_OF = {"numba": "fast", "matplotlib": "plot"}


def installed(package: str) -> bool:
    """Say whether `package` can be imported, without paying for the import."""
    return importlib.util.find_spec(package) is not None


def require(package: str, purpose: str) -> None:
    """Raise a one-line ImportError if `package` is missing."""
    if not installed(package):
        raise ImportError(
            f"{purpose} needs {package}: run `pip install {package}`, "
            f"or install sarsa_gym with its [{_EXTRA_OF[package]}] extra"
        )
