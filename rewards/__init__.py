"""The scores of the paper, and the reward built from them."""
