"""Making steps from a song: endpoint mixes, their decomposition, and random walks for training."""
