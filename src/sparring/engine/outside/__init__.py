"""Games whose rules run outside Sparring, behind the same contract."""
