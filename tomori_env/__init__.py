"""An environment for evaluating and training agents that mix music."""
