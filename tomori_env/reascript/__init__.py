"""The ReaScript API on immutable projects, and the sandbox in which scripts run."""
