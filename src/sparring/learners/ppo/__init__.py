"""PPO (Schulman et al. 2017) for many masked heads (Ye et al. 2020)."""
