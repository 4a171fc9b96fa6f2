"""The few lines that make the plugin known to a user's BlueSky. It reads a plugin's settings from its source."""

from pathlib import Path

from redair.sim.errors import InputError
from redair.sim.storage import write_whole

_SOURCE = '''"""Hands aircraft to a redair server. See HELP REDAIR."""

from redair.bridges.bluesky.plugin import Plugin

plugin = Plugin()  # BlueSky calls init_plugin again for each PLUGIN LOAD.


def init_plugin():
    return {
        "plugin_name": "REDAIR",
        "plugin_type": "sim",
        "update_interval": 1.0,
        "preupdate": plugin.update,
        "reset": plugin.reset,
    }
'''


def install_plugin(workdir: Path) -> Path:
    path = workdir / "plugins" / "redair_plugin.py"
    if path.exists() and "redair.bridges" not in path.read_text():
        raise InputError(f"{path} exists, and is not redair's")
    write_whole(path, _SOURCE.encode())
    return path
