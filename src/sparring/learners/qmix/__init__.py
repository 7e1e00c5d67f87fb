"""IQL, VDN and QMIX: one learner, with no mixer, a sum, or a monotonic network."""
