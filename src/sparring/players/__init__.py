"""Whatever chooses the actions of one side: a network, a script or a mixture of them."""
