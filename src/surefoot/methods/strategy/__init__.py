"""The outer loop: changing course when the search stalls."""

COMMANDS = {"On any log": {"steer": "Say what to try next, from a study or an experiment log."}}
