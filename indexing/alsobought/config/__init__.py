"""Validated configuration."""

from alsobought.config.root import Config, load_config, parse_config

__all__ = ["Config", "load_config", "parse_config"]
