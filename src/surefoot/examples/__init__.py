"""Example tasks as package data, listed in `catalogue.toml`, which `surefoot.onboarding.examples` reads."""
