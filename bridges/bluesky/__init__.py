"""BlueSky, the open air-traffic simulator: a plugin for a user's own, and a headless one for scenarios."""
