"""Example tasks as package data: a folder for each, which `surefoot.onboarding.examples` reads."""
