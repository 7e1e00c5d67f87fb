"""MADDPG (Lowe et al. 2017) and independent DDPG."""
