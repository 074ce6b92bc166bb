"""`tomori train ppo`: stable-baselines3's PPO on the numeric view, with a warm start if wanted."""
