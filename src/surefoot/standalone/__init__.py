"""What `parse`, `judge`, `steer` and `cliff` do: Surefoot's methods on any log, with or without a study."""
