"""SARSA for Gymnasium. Importing it registers the built-in tasks."""

import lazy_loader

from sarsa_gym.envs import registry as _registry

__version__ = "0.4.0"
# The public names are listed in __init__.pyi. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in __all__ if name != "plots"]  # It needs an extra.

_registry.register()
