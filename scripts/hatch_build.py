"""Puts the project's files in the wheel, so that `daybook` works without a checkout."""

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProjectFiles(BuildHookInterface):
    def initialize(self, version, build_data):
        # Not for an editable install: Astro's image builds may have neither dags/ nor the settings file.
        if version == "standard":
            for name in ("dags", "plugins", "setup", "airflow_settings.yaml"):
                build_data["force_include"][name] = f"daybook/project/{name}"
